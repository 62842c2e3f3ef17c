// Writing a random body. Two compilations of it must agree to within rounding, so:
//
// - Every value lies in [-1, 1], and no formula magnifies an error in its operands.
// - A branch, a trip count or a subscript depends only on indices and on inputs as they were
//   loaded, unless both sides of the branch meet where it switches.
// - A point writes only its own element of each output, and reads no other element of one.
//
// Every value also reaches an output, so the compiler can drop nothing.
#include "body.hpp"

#include <algorithm>

namespace bench::bodies {
namespace {

// In a pattern, X is the first operand, Y and Z are others, C is a constant from 0.25 to 0.5, and
// @ is the suffix of a float's math function.
struct Formula {
    const char *pattern;
    int operations;
};

constexpr Formula arithmetic[] = {
    {"C * X", 1},
    {"C * (X + Y)", 2},
    {"C * (X - Y)", 2},
    {"C * X + C", 2},
    {"C * X * Y", 2},
    {"C * X + C * Y", 3},
    {"C * X - C * Y", 3},
    {"X + C * (Y - X)", 3},
    {"X / (2 + Y * Y)", 3},
    {"C * (X - C * Y * Z)", 4},
    {"C * (C + X * (C + C * X))", 5},
};

constexpr Formula calls[] = {
    {"sin@(X)", 1},
    {"cos@(X)", 1},
    {"tanh@(X)", 1},
    {"atan@(X)", 1},
    {"fabs@(X)", 1},
    {"fmin@(X, Y)", 1},
    {"fmax@(X, C * Y)", 2},
    {"erf@(C * X)", 2},
    {"atan2@(X, 2 + Y)", 2},
    {"C * hypot@(X, Y)", 2},
    {"exp@(X - 1)", 2},
    {"C * log@(2 + X)", 3},
    {"sqrt@(2 + X) - 1", 3},
    {"exp@(-X * X)", 3},
    {"pow@(2 + X, C) - 1", 3},
    {"X / sqrt@(2 + Y * Y)", 4},
};

using Point = std::array<std::string, 3>;

std::string number(int value) {
    return std::to_string(value);
}

class Writer {
  public:
    Writer(Body &body, int operations, Dice &dice) : body(body), dice(dice), limit(operations) {}

    void write() {
        choose_features();
        read_inputs();
        // Each kind comes once, if it fits, before they are drawn at random.
        for (const Statement statement : statements)
            (this->*statement)();
        while (room() > 0) {
            if (statements.empty() || dice.percent(70))
                assign();
            else
                (this->*dice.one_of(statements))();
        }
        write_outputs();
    }

  private:
    using Statement = void (Writer::*)();

    void choose_features() {
        math_percent = dice.percent(55) ? dice.between(10, 50) : 0;
        width = static_cast<size_t>(dice.percent(30) ? dice.between(8, 32) : dice.between(1, 6));
        in_place = limit >= 3 && dice.percent(25);
        body.operations = in_place ? 2 : 0;
        if (dice.percent(55)) {
            radius = dice.between(1, 2);
            clamps = dice.percent(30);
            statements.push_back(&Writer::read_neighbours);
        }
        for (const Statement statement :
             {&Writer::gather, &Writer::branch, &Writer::inner_loop, &Writer::local_array}) {
            if (dice.percent(statement == &Writer::gather ? 25 : 45))
                statements.push_back(statement);
        }
    }

    // The operations that a new statement may have. Adding a value to an output takes one.
    int room() const { return limit - body.operations - static_cast<int>(unused.size()) - 1; }

    void line(const std::string &text) { body.text += "    " + text + "\n"; }

    std::string declare(const char *qualifier, const std::string &initialiser) {
        std::string name = "v" + number(names++);
        line(qualifier + std::string(body.type()) + " " + name + " = " + initialiser + ";");
        return name;
    }

    void publish(const std::string &name) {
        values.push_back(name);
        unused.push_back(name);
    }

    // `width` sets how many values are alive at once, and so the registers that the body needs.
    std::string operand() {
        if (unused.size() < width)
            return dice.one_of(values);
        const auto chosen = unused.begin() + dice.between(0, static_cast<int>(unused.size()) - 1);
        std::string name = *chosen;
        unused.erase(chosen);
        return name;
    }

    std::string literal(const std::string &digits) const {
        return digits + (body.is_double ? "" : "f");
    }

    std::string constant() {
        return dice.percent(10) ? "alpha" : literal("0." + number(dice.between(250, 499)));
    }

    std::string expand(const std::string &pattern, const std::string &x) {
        std::string text;
        std::string y;
        for (const char c : pattern) {
            if (c == 'Y' && y.empty())
                y = other_than(x);
            if (c == 'X' || c == 'Y')
                text += c == 'X' ? x : y;
            else if (c == 'Z')
                text += operand();
            else if (c == 'C')
                text += constant();
            else if (c == '@')
                text += literal("");
            else
                text += c;
        }
        return text;
    }

    // Keeps a formula such as X - Y from cancelling.
    std::string other_than(const std::string &x) {
        const std::string y = operand();
        return y != x ? y : "alpha";
    }

    // A formula of x with at most `most` operations, which must be 1 or more.
    std::string formula(const std::string &x, int most) {
        const bool is_call = dice.percent(math_percent);
        Formula chosen = {};
        do
            chosen = is_call ? dice.one_of(calls) : dice.one_of(arithmetic);
        while (chosen.operations > most);
        if (is_call)
            body.features.insert("math");
        body.operations += chosen.operations;
        return expand(chosen.pattern, x);
    }

    void add_array(const std::string &name, Array::Role role, stf_param_kind kind) {
        const auto has_name = [&](const Array &array) { return array.name == name; };
        if (std::none_of(body.arrays.begin(), body.arrays.end(), has_name))
            body.arrays.push_back({name, role, kind});
    }

    static Point here() { return {index_names[0], index_names[1], index_names[2]}; }

    std::string element(const std::string &array, const Point &at) const {
        if (body.access == Access::raw)
            return array + "[" + body.subscript(at) + "]";
        // Beside per-element parameters, all data have their dimensions in the loop's order.
        std::string text = "STF_AT(" + array;
        for (int n = 0; n < body.rank; n++)
            text += ", " + at[body.access == Access::per_element ? body.declared(n) : n];
        return text + ")";
    }

    std::string read_here(const std::string &array, Array::Role role) {
        const bool each = body.access == Access::per_element;
        add_array(array, role, each ? STF_PARAM_EACH_IN : STF_PARAM_IN);
        return each ? array : element(array, here());
    }

    void read_inputs() {
        const int count = dice.between(1, std::min(4, room() + 2));
        for (int n = 0; n < count; n++) {
            const std::string read = read_here(std::string(1, "abcd"[n]), Array::input);
            inputs.push_back(body.access == Access::per_element ? read : declare("const ", read));
        }
        values = inputs;
        unused.assign(inputs.begin() + 1, inputs.end());
    }

    void assign() {
        const int most = room();
        publish(declare("const ", formula(operand(), most)));
    }

    // An index plus an offset. A thin dimension has no halo, and stops at its ends.
    std::string shifted(int d, int offset) {
        const std::string index = index_names[d];
        std::string moved = index + (offset < 0 ? " - " : " + ") + number(std::abs(offset));
        if (!clamps && body.extent[d] >= 8) {
            body.halo[d] = radius;
            return moved;
        }
        const std::string inside = offset < 0 ? " >= 0" : " < " + std::string(size_names[d]);
        return "(" + moved + inside + " ? " + moved + " : " + index + ")";
    }

    // The mean of a star of neighbours, or one neighbour anywhere within the radius.
    void read_neighbours() {
        if (room() < 0)
            return;
        add_array("u", Array::input, STF_PARAM_IN);
        body.features.insert("neighbours");
        const int distance = dice.between(1, radius);
        if (room() >= 2 * body.rank && dice.percent(60)) {
            std::string sum;
            for (int n = 0; n < 2 * body.rank; n++) {
                Point at = here();
                at[n / 2] = shifted(n / 2, n % 2 == 0 ? -distance : distance);
                sum += (n == 0 ? "" : " + ") + element("u", at);
            }
            body.operations += 2 * body.rank;
            publish(declare("const ", literal("0.16") + " * (" + sum + ")"));
            return;
        }
        Point at = here();
        const int moved = dice.between(0, body.rank - 1);
        for (int d = 0; d < body.rank; d++) {
            if (d == moved || dice.percent(40))
                at[d] = shifted(d, dice.percent(50) ? -distance : distance);
        }
        publish(declare("const ", element("u", at)));
    }

    void gather() {
        if (room() < 0)
            return;
        if (body.features.insert("gather").second) {
            const bool is_near = dice.percent(50);
            body.table_size = is_near ? body.points() : size_t{1} << dice.between(8, 22);
            body.gather_spread = is_near ? size_t{1} << dice.between(3, 10) : body.table_size;
        }
        add_array("table", Array::table, STF_PARAM_IN);
        std::string index = read_here("from", Array::indices);
        if (const int offset = dice.between(0, gather_width - 1))
            index += " + " + number(offset);
        const bool at = body.access == Access::at;
        publish(declare("const ", at ? "STF_AT(table, " + index + ")" : "table[" + index + "]"));
    }

    std::string index_sum() const {
        constexpr const char *sums[] = {"i", "(i + j)", "(i + j + k)"};
        return sums[body.rank - 1];
    }

    std::string condition() {
        const int d = dice.between(0, body.rank - 1);
        switch (dice.between(0, 3)) {
        case 0:
            return index_sum() + " % " + number(dice.between(2, 5)) + " == 0";
        case 1:
            return std::string(index_names[d]) + " < " + size_names[d] + " / 2";
        default:
            return expand("X > C", dice.one_of(inputs));
        }
    }

    // Some statements inside a block, which update `name` in at most `most` operations.
    void update(const std::string &name, int most) {
        const int end = body.operations + dice.between(1, most);
        while (body.operations < end)
            line("    " + name + " = " + formula(name, end - body.operations) + ";");
    }

    void branch() {
        if (room() < 3)
            return;
        body.features.insert("branch");
        const int arm = std::min((room() - 1) / 2, 16);
        if (dice.percent(25)) {
            body.operations += 2;
            publish(declare("const ", expand("X > 0 ? X : C * X", operand())));
            return;
        }
        body.operations++;
        const std::string name = declare("", operand());
        line("if (" + condition() + ") {");
        update(name, arm);
        if (dice.percent(60)) {
            line("} else {");
            update(name, arm);
        }
        line("}");
        publish(name);
    }

    // Its trip count is a constant, an argument, or different from point to point.
    void inner_loop() {
        if (room() < 4)
            return;
        body.features.insert("loop");
        const int most = std::min(room() - 3, 12);
        const int kind = dice.between(0, 2);
        std::string trips = kind == 0 ? number(dice.between(2, 8)) : "steps";
        if (kind == 2) {
            trips = expand("1 + (int)(4 * fabs@(X))", dice.one_of(inputs));
            body.operations += 2;
        }
        const std::string name = declare("", operand());
        line("for (int m = 0; m < " + trips + "; m++) {");
        update(name, most);
        line("}");
        publish(name);
    }

    // A recurrence fills it. It is then read backwards, which lets it live in registers, or at a
    // subscript that is not known until run time.
    void local_array() {
        if (room() < 6)
            return;
        body.features.insert("array");
        const int most = room() - 3;
        const int length = dice.between(3, 16);
        const std::string array = "w" + number(names++);
        line(std::string(body.type()) + " " + array + "[" + number(length) + "];");
        line(array + "[0] = " + operand() + ";");
        line("for (int m = 1; m < " + number(length) + "; m++)");
        line("    " + array + "[m] = " + formula(array + "[m - 1]", most) + ";");
        if (dice.percent(35)) {
            publish(declare("const ", array + "[" + index_sum() + " % " + number(length) + "]"));
            return;
        }
        const std::string name = declare("", "0");
        line("for (int m = " + number(length - 1) + "; m >= 0; m--)");
        line("    " + name + " = " + constant() + " * (" + name + " + " + array + "[m]);");
        body.operations += 2;
        publish(name);
    }

    // Each output has an input as a term, which keeps it well away from 0 and from a constant.
    void write_outputs() {
        const size_t count = std::min<size_t>(dice.percent(30) ? dice.between(2, 3) : 1,
                                              std::max<size_t>(unused.size(), 1));
        const bool each = body.access == Access::per_element;
        for (size_t n = 0; n < count; n++) {
            const std::string name = std::string("out") + "xyz"[n];
            const std::string target = each ? "*" + name : element(name, here());
            const bool updates = in_place && n == 0;
            if (each)
                add_array(name, Array::output, updates ? STF_PARAM_EACH_INOUT : STF_PARAM_EACH_OUT);
            else
                add_array(name, Array::output, updates ? STF_PARAM_INOUT : STF_PARAM_OUT);

            std::string text = target + " = ";
            if (updates)
                text.append(constant()).append(" * ").append(target).append(" + ");
            text.append(unused.empty() ? "alpha * " : "").append(inputs[0]);
            for (size_t term = n; term < unused.size(); term += count)
                text.append(" + ").append(unused[term]);
            line(text + ";");
        }
        body.operations += std::max(static_cast<int>(unused.size()), 1);
        if (in_place)
            body.features.insert("in-place");
    }

    Body &body;
    Dice &dice;
    const int limit;

    std::vector<Statement> statements; // the kinds that this body has, beside assignments
    int math_percent = 0;
    size_t width = 1;
    int radius = 0;
    bool clamps = false;
    bool in_place = false;

    int names = 0;
    std::vector<std::string> inputs; // as loaded
    std::vector<std::string> values;
    std::vector<std::string> unused; // the values that no statement has taken yet
};

} // namespace

void write_text(Body &body, int operations, Dice &dice) {
    Writer(body, operations, dice).write();
}

} // namespace bench::bodies
