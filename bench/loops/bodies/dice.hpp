// Random choices. The standard's distributions differ between libraries, and a seed must not.
#ifndef BENCH_BODIES_DICE_HPP
#define BENCH_BODIES_DICE_HPP

#include <cstdint>
#include <iterator>
#include <random>

namespace bench::bodies {

class Dice {
  public:
    explicit Dice(std::uint64_t seed) : engine(seed) {}

    // Both bounds are included.
    int between(int low, int high) { return low + static_cast<int>(engine() % (high - low + 1)); }
    bool percent(int chance) { return between(0, 99) < chance; }
    double fraction() { return static_cast<double>(engine() >> 11) * 0x1p-53; }

    template <class Items> auto one_of(const Items &items) {
        return items[engine() % std::size(items)];
    }

  private:
    std::mt19937_64 engine;
};

} // namespace bench::bodies

#endif
