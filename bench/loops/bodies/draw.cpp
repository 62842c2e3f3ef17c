// Drawing the loops' boxes and layouts.
#include "body.hpp"

#include <algorithm>
#include <cmath>

namespace bench::bodies {
namespace {

constexpr double fewest_points = 1e4;
constexpr double most_points = 1e8;
constexpr double most_operations = 300;

// One fraction from each of `count` equal parts of [0, 1), in random order. So every seed covers
// the whole range.
std::vector<double> spread_fractions(unsigned count, Dice &dice) {
    std::vector<double> fractions;
    for (unsigned n = 0; n < count; n++) {
        fractions.push_back((n + dice.fraction()) / count);
        std::swap(fractions[n], fractions[dice.between(0, static_cast<int>(n))]);
    }
    return fractions;
}

void draw_extents(Body &body, double points, Dice &dice) {
    std::vector<int> open;
    const int thin = body.rank > 1 && dice.percent(30) ? dice.between(0, body.rank - 1) : -1;
    for (int d = 0; d < body.rank; d++) {
        if (d == thin)
            body.extent[d] = dice.between(2, 7);
        else
            open.push_back(d);
    }
    const bool powers_of_two = dice.percent(30);
    for (size_t n = 0; n < open.size(); n++) {
        const auto taken = static_cast<double>(body.points());
        double bits = std::log2(points / taken) / static_cast<double>(open.size() - n);
        if (n + 1 < open.size())
            bits += 3 * (dice.fraction() - 0.5);
        double extent = std::max(8.0, std::exp2(powers_of_two ? std::round(bits) : bits));
        if (n + 1 == open.size())
            extent = std::clamp(extent, std::ceil(fewest_points / taken), most_points / taken);
        body.extent[open[n]] = static_cast<int>(extent);
    }
}

} // namespace

std::string Body::indices() const {
    std::string list = index_names[declared(0)];
    for (int n = 1; n < rank; n++)
        list.append(", ").append(index_names[declared(n)]);
    return list;
}

std::string Body::subscript(const std::array<std::string, 3> &at) const {
    std::string position = at[stored(rank - 1)];
    for (int n = rank - 2; n >= 0; n--) {
        if (position.size() > 1)
            position.insert(0, "(").append(")");
        position.append(" * ").append(size_names[stored(n)]).append(" + ").append(at[stored(n)]);
    }
    return position;
}

std::vector<Body> draw_bodies(std::uint64_t seed, unsigned count) {
    constexpr int ranks[] = {1, 2, 2, 3, 3};
    constexpr Access styles[] = {Access::at, Access::per_element, Access::raw};
    Dice dice(seed);
    const std::vector<double> sizes = spread_fractions(count, dice);
    const std::vector<double> lengths = spread_fractions(count, dice);
    std::vector<Body> bodies(count);
    for (unsigned n = 0; n < count; n++) {
        Body &body = bodies[n];
        body.rank = dice.one_of(ranks);
        draw_extents(body, fewest_points * std::pow(most_points / fewest_points, sizes[n]), dice);
        body.reversed_indices = body.rank > 1 && dice.percent(50);
        body.last_is_contiguous = body.rank > 1 && dice.percent(50);
        body.access = dice.one_of(styles);
        body.flat_data = body.access == Access::raw && dice.percent(70);
        body.is_double = dice.percent(50);
        body.steps = dice.between(2, 8);
        body.alpha = 0.25 + dice.fraction() / 4;
        write_text(body, static_cast<int>(std::pow(most_operations + 1, lengths[n])), dice);
    }
    return bodies;
}

} // namespace bench::bodies
