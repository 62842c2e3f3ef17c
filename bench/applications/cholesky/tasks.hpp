// The tasks of a tiled, right-looking Cholesky factorisation of a lower triangle.
#ifndef BENCH_CHOLESKY_TASKS_HPP
#define BENCH_CHOLESKY_TASKS_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench::cholesky {

constexpr size_t tiles_a_side = 16;
constexpr size_t tile_count = tiles_a_side * (tiles_a_side + 1) / 2;

struct Tile {
    size_t row;
    size_t column; // at most the row
};

// Numbers the tiles from 0 to tile_count - 1.
constexpr size_t index_of(Tile tile) {
    return tile.row * (tile.row + 1) / 2 + tile.column;
}

enum class Kind : std::uint8_t { potrf, trsm, syrk, gemm };

constexpr size_t input_count(Kind kind) {
    if (kind == Kind::potrf)
        return 0;
    return kind == Kind::gemm ? 2 : 1;
}

// A task updates its output in place. No tile is written again once it has been an input.
struct Task {
    Kind kind;
    Tile output;
    std::array<Tile, 2> inputs{};
};

// In program order.
inline std::vector<Task> make_tasks() {
    std::vector<Task> tasks;
    for (size_t k = 0; k < tiles_a_side; k++) {
        tasks.push_back({Kind::potrf, {k, k}});
        for (size_t i = k + 1; i < tiles_a_side; i++)
            tasks.push_back({Kind::trsm, {i, k}, {Tile{k, k}}});
        for (size_t j = k + 1; j < tiles_a_side; j++) {
            tasks.push_back({Kind::syrk, {j, j}, {Tile{j, k}}});
            for (size_t i = j + 1; i < tiles_a_side; i++)
                tasks.push_back({Kind::gemm, {i, j}, {Tile{i, k}, Tile{j, k}}});
        }
    }
    return tasks;
}

} // namespace bench::cholesky

#endif
