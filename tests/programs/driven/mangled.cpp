// A function with a mangled name, which computes the exit status.
namespace geometry {
template <typename Length> struct Square {
    Length side;
    __attribute__((noipa)) Length area() const { return side * side; }
};
}

int main() {
    return geometry::Square<int>{7}.area();
}
