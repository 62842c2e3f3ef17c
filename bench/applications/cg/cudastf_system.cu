// NVIDIA's CUDASTF, on its graph back end. This takes minutes to compile, so it includes little
// else.
#include "../../check.hpp"
#include "system.hpp"

#include <cuda/experimental/stf.cuh>

namespace bench::cg {
namespace {

namespace cudastf = cuda::experimental::stf;

using Vector = cudastf::logical_data<cudastf::slice<double>>;
using Scalar = cudastf::logical_data<cudastf::scalar_view<double>>;
using Elements = cudastf::slice<double>;
using ConstElements = cudastf::slice<const double>;
using Number = cudastf::scalar_view<double>;

struct Solver {
    cudastf::graph_ctx context;
    Vector x, r, p, ap;
    Scalar rr, next_rr, pap;
    size_t lanes = 0;
};

// CCCL 3.2.0 finishes a reduction in one block that has a thread for each block of the first pass,
// which is an invalid launch for a long vector. So a reduction's shape has at most this many
// points, and each point adds up several elements.
size_t most_lanes() {
    int multiprocessors = 0;
    CHECK_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    return size_t{1024} * multiprocessors;
}

__device__ double lane_dot(unsigned lane, unsigned lanes, ConstElements u, ConstElements v) {
    double sum = 0;
#pragma unroll 4
    for (unsigned i = lane; i < u.size(); i += lanes)
        sum += u(i) * v(i);
    return sum;
}

void dot(Solver &s, Vector &u, Vector &v, Scalar &result) {
    s.context.parallel_for(cudastf::box(s.lanes), u.read(), v.read(),
                           result.reduce(cudastf::reducer::sum<double>{}))
            ->*[lanes = s.lanes] __device__(size_t lane, ConstElements u, ConstElements v,
                                            double &sum) { sum += lane_dot(lane, lanes, u, v); };
}

void square(Solver &s, Vector &u, Scalar &result) {
    s.context.parallel_for(cudastf::box(s.lanes), u.read(),
                           result.reduce(cudastf::reducer::sum<double>{}))
            ->*[lanes = s.lanes] __device__(size_t lane, ConstElements u, double &sum) {
                    sum += lane_dot(lane, lanes, u, u);
                };
}

void add_step(Solver &s, double sign, Vector &direction, Vector &target) {
    s.context.parallel_for(target.shape(), s.rr.read(), s.pap.read(), direction.read(), target.rw())
            ->*
        [sign] __device__(size_t i, Number rr, Number pap, ConstElements direction,
                          Elements target) { target(i) += sign * *rr / *pap * direction(i); };
}

void iterate(Solver &s, unsigned side) {
    s.context.parallel_for(s.p.shape(), s.p.read(), s.ap.write())
            ->*[side] __device__(size_t i, ConstElements p, Elements ap) {
                    const unsigned row = static_cast<unsigned>(i) / side;
                    const unsigned column = static_cast<unsigned>(i) % side;
                    ap(i) = 4 * p(i) - (column > 0 ? p(i - 1) : 0) -
                            (column + 1 < side ? p(i + 1) : 0) - (row > 0 ? p(i - side) : 0) -
                            (row + 1 < side ? p(i + side) : 0);
                };
    dot(s, s.p, s.ap, s.pap);
    add_step(s, 1, s.p, s.x);
    add_step(s, -1, s.ap, s.r);
    square(s, s.r, s.next_rr);
    s.context.parallel_for(s.p.shape(), s.next_rr.read(), s.rr.read(), s.r.read(), s.p.rw())
            ->*[] __device__(size_t i, Number next_rr, Number rr, ConstElements r, Elements p) {
                    p(i) = r(i) + *next_rr / *rr * p(i);
                };
    s.context.parallel_for(cudastf::box(1), s.next_rr.read(), s.rr.write())
            ->*[] __device__(size_t, Number next_rr, Number rr) { *rr = *next_rr; };
}

class CudastfSystem final : public System {
  public:
    CudastfSystem(const Vectors &vectors, unsigned epoch_iterations)
        : side(vectors.side), epoch_iterations(epoch_iterations) {
        const auto wrap = [&](double *elements) {
            return solver.context.logical_data(cudastf::make_slice(elements, length(vectors)),
                                               cudastf::data_place::current_device());
        };
        solver.lanes = std::min(length(vectors), most_lanes());
        solver.x = wrap(vectors.x);
        solver.r = wrap(vectors.r);
        solver.p = wrap(vectors.p);
        solver.ap = solver.context.logical_data(solver.p.shape());
        for (Scalar *scalar : {&solver.rr, &solver.next_rr, &solver.pap})
            *scalar = solver.context.logical_data(cudastf::shape_of<Number>());
    }

    ~CudastfSystem() override { solver.context.finalize(); }

    void submit(unsigned iterations) override {
        square(solver, solver.r, solver.rr);
        for (unsigned done = 1; done <= iterations; done++) {
            iterate(solver, side);
            if (done % epoch_iterations == 0)
                stream = solver.context.fence();
        }
    }

    void wait() override { CHECK_CUDA(cudaStreamSynchronize(stream)); }

  private:
    unsigned side;
    unsigned epoch_iterations;
    Solver solver;
    cudaStream_t stream = nullptr;
};

} // namespace

// The executable finds this by name.
extern "C" {
MakeSystem *cg_cudastf_graph = [](const Vectors &vectors,
                                  unsigned setting) -> std::unique_ptr<System> {
    return std::make_unique<CudastfSystem>(vectors, cudastf_epoch_iterations[setting]);
};
}

} // namespace bench::cg
