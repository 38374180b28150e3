//! A function with a mangled name, which computes the exit status.

mod geometry {
    #[inline(never)]
    pub fn area(side: i32) -> i32 {
        side * side
    }
}

fn main() {
    std::process::exit(geometry::area(7));
}
