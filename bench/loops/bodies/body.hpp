// One random loop: its box, its arrays and its text.
#ifndef BENCH_BODIES_BODY_HPP
#define BENCH_BODIES_BODY_HPP

#include "dice.hpp"

#include <stf/stf.h>

#include <array>
#include <set>
#include <string>
#include <vector>

namespace bench::bodies {

// The arrays' dimensions, in the order in which STF_AT takes them.
constexpr std::array<const char *, 3> index_names = {"i", "j", "k"};
constexpr std::array<const char *, 3> size_names = {"nx", "ny", "nz"};

// A gather may read this many elements from the one that its index names.
constexpr int gather_width = 4;

enum class Access { at, per_element, raw };

struct Array {
    enum Role {
        input,   // numbers in [-1, 1]
        indices, // ints under Body::table_size
        table,   // numbers in [-1, 1]; the only array that does not have the body's layout
        output
    };

    std::string name;
    Role role;
    stf_param_kind kind;
};

struct Body {
    int rank = 1;
    std::array<int, 3> extent = {1, 1, 1}; // of the box
    std::array<int, 3> halo = {0, 0, 0};   // array elements on each side of the box
    bool reversed_indices = false;         // the loop declares (k, j, i)
    bool last_is_contiguous = false;       // C's storage order
    Access access = Access::at;
    bool flat_data = false; // stf is told of one dimension only, as raw subscripts allow
    bool is_double = false;

    // The values that the text may use beside the sizes.
    int steps = 0;
    double alpha = 0;

    size_t table_size = 0;
    size_t gather_spread = 0; // how far an index may be from its own position

    std::vector<Array> arrays;
    std::string text;
    int operations = 0;
    std::set<std::string> features;

    const char *type() const { return is_double ? "double" : "float"; }
    size_t type_size() const { return is_double ? sizeof(double) : sizeof(float); }
    const char *type_of(const Array &array) const {
        return array.role == Array::indices ? "int" : type();
    }

    // The dimension of the loop's nth index, and that with the nth smallest stride.
    int declared(int n) const { return reversed_indices ? rank - 1 - n : n; }
    int stored(int n) const { return last_is_contiguous ? rank - 1 - n : n; }

    int size(int d) const { return extent[d] + 2 * halo[d]; }
    size_t points() const { return size_t{1} * extent[0] * extent[1] * extent[2]; }
    size_t elements() const { return size_t{1} * size(0) * size(1) * size(2); }

    // The loop's indices as it declares them, such as "j, i".
    std::string indices() const;

    // The position of an element in its array, from an expression for each index.
    std::string subscript(const std::array<std::string, 3> &at) const;
};

inline bool is_per_element(const Array &array) {
    return array.kind >= STF_PARAM_EACH_IN && array.kind <= STF_PARAM_EACH_INOUT;
}

std::vector<Body> draw_bodies(std::uint64_t seed, unsigned count);

// Gives a body that has its box and layout the rest: arrays, and a text of at most `operations`.
void write_text(Body &body, int operations, Dice &dice);

} // namespace bench::bodies

#endif
