// A way to factor the matrix.
#ifndef BENCH_CHOLESKY_SYSTEM_HPP
#define BENCH_CHOLESKY_SYSTEM_HPP

#include "tasks.hpp"

#include <memory>
#include <string>

namespace bench::cholesky {

// Device memory. All systems factor the same matrix in turn.
struct Matrix {
    size_t order;     // and the leading dimension
    double *elements; // column-major
    int *info;        // for each potrf call, by its tile's row
};

inline size_t tile_order(const Matrix &matrix) {
    return matrix.order / tiles_a_side;
}

inline double *address_of(const Matrix &matrix, Tile tile) {
    return matrix.elements + (tile.row + tile.column * matrix.order) * tile_order(matrix);
}

class System {
  public:
    System() = default;
    System(const System &) = delete;
    System &operator=(const System &) = delete;
    virtual ~System() = default;

    // The matrix is the system's only between these two, which are not timed.
    virtual void take_matrix() {}
    virtual void return_matrix() {}

    virtual void submit() = 0;
    virtual void wait() = 0;

    virtual size_t potrf_calls() const { return tiles_a_side; }

    // For a system with a cache: what was wrong with its use in the latest run, or "".
    virtual std::string check_cache() { return ""; }
};

// The matrix outlives the system.
using MakeSystem = std::unique_ptr<System>(const Matrix &);

} // namespace bench::cholesky

#endif
