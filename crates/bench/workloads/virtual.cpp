// Virtual-call workload: a pricing engine's rules, as trees of small objects of a dozen classes.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <vector>

using Number = std::uint32_t;
using Row = std::vector<Number>;

struct Rule {
    virtual ~Rule() = default;
    virtual Number apply(const Row &row) const = 0;
};
using Owned = std::unique_ptr<Rule>;

struct Constant : Rule {
    Number value;
    explicit Constant(Number value) : value(value) {}
    Number apply(const Row &) const override { return value; }
};

struct Column : Rule {
    std::size_t index;
    explicit Column(std::size_t index) : index(index) {}
    Number apply(const Row &row) const override { return row[index]; }
};

template <class Operation> struct Binary : Rule {
    Owned left, right;
    Binary(Owned left, Owned right) : left(std::move(left)), right(std::move(right)) {}
    Number apply(const Row &row) const override { return Operation()(left->apply(row), right->apply(row)); }
};

struct Choice : Rule {
    Owned test, odd, even;
    Choice(Owned test, Owned odd, Owned even) : test(std::move(test)), odd(std::move(odd)), even(std::move(even)) {}
    Number apply(const Row &row) const override { return (test->apply(row) & 1 ? odd : even)->apply(row); }
};

struct Callback : Rule {
    Owned argument;
    std::function<Number(Number)> function;
    Callback(Owned argument, Number cap)
        : argument(std::move(argument)), function([cap](Number value) { return std::min(value, cap); }) {}
    Number apply(const Row &row) const override { return function(argument->apply(row)); }
};

enum { COLUMNS = 16, RULES = 60, ROWS = 1000, ROUNDS = 100 };
static std::mt19937 draw(1);

static Owned grow(int depth) {
    if (depth == 0) return draw() % 3 ? Owned(new Column(draw() % COLUMNS)) : Owned(new Constant(draw()));
    Owned a = grow(depth - 1), b = grow(draw() % depth);
    switch (draw() % 10) {
    case 0: return Owned(new Binary<std::plus<Number>>(std::move(a), std::move(b)));
    case 1: return Owned(new Binary<std::minus<Number>>(std::move(a), std::move(b)));
    case 2: return Owned(new Binary<std::multiplies<Number>>(std::move(a), std::move(b)));
    case 3: return Owned(new Binary<std::bit_xor<Number>>(std::move(a), std::move(b)));
    case 4: return Owned(new Binary<std::bit_or<Number>>(std::move(a), std::move(b)));
    case 5: return Owned(new Binary<std::bit_and<Number>>(std::move(a), std::move(b)));
    case 6: return Owned(new Binary<std::less<Number>>(std::move(a), std::move(b)));
    case 7: return Owned(new Binary<std::not_equal_to<Number>>(std::move(a), std::move(b)));
    case 8: return Owned(new Choice(std::move(b), std::move(a), grow(depth - 1)));
    default: return Owned(new Callback(std::move(a), draw()));
    }
}

int main() {
    std::vector<Owned> rules(RULES);
    std::generate(rules.begin(), rules.end(), [] { return grow(8); });
    std::vector<Row> rows(ROWS, Row(COLUMNS));
    Number total = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (Row &row : rows) std::generate(row.begin(), row.end(), std::ref(draw));
        for (const Owned &rule : rules)
            for (const Row &row : rows) total = total * 31 + rule->apply(row);
    }
    std::printf("%u\n", total);
}
