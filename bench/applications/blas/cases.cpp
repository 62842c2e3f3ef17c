#include "cases.hpp"

#include "../device_array.hpp"
#include "../distance.hpp"
#include "../measure.hpp"
#include "../random_fill.hpp"
#include "system.hpp"

namespace bench::blas {
namespace {

constexpr size_t length = size_t{1} << 27;
constexpr unsigned calls = 8;

// One element that is left out of either result is an error of about 1e-8 or more.
constexpr double tolerance = 1e-12;

constexpr applications::Schedule schedule = {2, 7, 2, 0};

// The operands, and what cuBLAS makes of them.
class Problem {
  public:
    explicit Problem(Routine routine)
        : routine(routine),
          expected(result_length()), addresses{length, 0.75, x.get(), y.get(), sum.get()} {
        applications::random_fill(x.get(), length);
        restore();
        const std::unique_ptr<System> reference = make_cublas_system(addresses);
        submit(*reference);
        reference->wait();
        CHECK_CUDA(cudaMemcpy(expected.get(), result(), result_length() * sizeof(double),
                              cudaMemcpyDeviceToDevice));
    }

    const Operands &operands() const { return addresses; }

    // y is x, with 1 added to every third element.
    void restore() {
        applications::random_fill(y.get(), length, 3, 1);
        CHECK_CUDA(cudaMemset(sum.get(), 0xff, sizeof(double)));
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit(System &system) const {
        for (unsigned call = 0; call < calls; call++)
            system.call(routine);
    }

    std::string check() const {
        return applications::check_distance(result(), expected.get(), result_length(), tolerance);
    }

  private:
    const double *result() const { return routine == Routine::axpy ? y.get() : sum.get(); }
    size_t result_length() const { return routine == Routine::axpy ? length : 1; }

    Routine routine;
    applications::DeviceArray<double> x{length}, y{length}, sum{1}, expected;
    Operands addresses;
};

class Calls final : public applications::Trial {
  public:
    Calls(Problem &problem, MakeSystem *make)
        : problem(problem), system(make(problem.operands())) {}

    void restore() override {
        problem.restore();
        system->take_operands();
        CHECK_CUDA(cudaDeviceSynchronize());
    }

    void submit() override { problem.submit(*system); }
    void wait() override { system->wait(); }

    std::string check() override {
        system->return_operands();
        const std::string wrong = problem.check();
        return wrong.empty() ? system->check_cache() : wrong;
    }

  private:
    Problem &problem;
    std::unique_ptr<System> system;
};

Case make_case(const char *workload, Routine routine) {
    Case each;
    each.workload = workload;
    each.scenario = "steady";
    each.systems = {"stf", "cublas"};
    each.run = [routine](const Names &names, const Announce &announce) {
        Problem problem(routine);
        const auto make = [&](const std::string &name) {
            return std::make_unique<Calls>(problem,
                                           name == "stf" ? make_stf_system : make_cublas_system);
        };
        return applications::measure(names, make, calls, announce, schedule);
    };
    return each;
}

} // namespace

std::vector<Case> cases() {
    return {make_case("axpy", Routine::axpy), make_case("dot", Routine::dot)};
}

} // namespace bench::blas
