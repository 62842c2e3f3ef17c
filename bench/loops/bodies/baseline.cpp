#include "baseline.hpp"

namespace bench::bodies {
namespace {

constexpr unsigned block_threads = 256;
constexpr unsigned most_grid_rows = 65535;

// The index with the nth smallest stride, and its bounds in the box.
struct Index {
    Index(const Body &body, int n) {
        const int d = body.stored(n);
        const int halo = body.halo[d];
        name = index_names[d];
        plus_lower = halo != 0 ? " + " + std::to_string(halo) : "";
        upper = size_names[d] + (halo != 0 ? " - " + std::to_string(halo) : "");
        extent = size_names[d];
        if (halo != 0)
            extent = "(" + extent + " - " + std::to_string(2 * halo) + ")";
    }

    std::string declaration(const std::string &position) const {
        return "    const int " + name + " = " + position + plus_lower + ";\n";
    }

    std::string name, plus_lower, upper, extent;
};

// Whether the rows of a matrix need the grid's third dimension as well as its second.
bool is_tall(const Body &body) {
    return body.rank == 2 && static_cast<unsigned>(body.extent[body.stored(1)]) > most_grid_rows;
}

// The unit stride is known to the compiler, and the other strides come from the sizes.
std::string accessor(const Body &body) {
    std::string indices;
    for (int n = 0; n < body.rank; n++)
        indices.append(", ").append(
            index_names[body.access == Access::per_element ? body.declared(n) : n]);
    return "#define AT_1(array, i) array[i]\n"
           "#define AT_N(array" +
           indices + ") array[" + body.subscript({"(i)", "(j)", "(k)"}) +
           "]\n"
           "#define PICK(i, j, k, chosen, ...) chosen\n"
           "#define STF_AT(array, ...) PICK(__VA_ARGS__, AT_N, AT_N, AT_1, 0)(array, "
           "__VA_ARGS__)\n";
}

std::string parameters(const Body &body) {
    std::string list;
    for (const Array &array : body.arrays) {
        list.append(array.role == Array::output ? "\n    " : "\n    const ");
        list.append(body.type_of(array)).append(" *__restrict__ ").append(array.name);
        list.append(is_per_element(array) ? "_data," : ",");
    }
    return list + "\n    int nx, int ny, int nz, unsigned points, int steps, " + body.type() +
           " alpha";
}

std::string flat_indices(const Body &body) {
    std::string text = "    unsigned point = blockIdx.x * blockDim.x + threadIdx.x;\n"
                       "    if (point >= points)\n"
                       "        return;\n";
    for (int n = 0; n + 1 < body.rank; n++) {
        const Index index(body, n);
        text += index.declaration("point % " + index.extent);
        text += "    point /= " + index.extent + ";\n";
    }
    return text + Index(body, body.rank - 1).declaration("point");
}

std::string tiled_indices(const Body &body) {
    const Index x(body, 0);
    const Index y(body, 1);
    const std::string row = is_tall(body) ? "(blockIdx.z * gridDim.y + blockIdx.y)" : "blockIdx.y";
    return x.declaration("blockIdx.x * blockDim.x + threadIdx.x") +
           y.declaration(row + " * blockDim.y + threadIdx.y") +
           (body.rank == 3 ? Index(body, 2).declaration("blockIdx.z") : "") + "    if (" + x.name +
           " >= " + x.upper + " || " + y.name + " >= " + y.upper + ")\n        return;\n";
}

std::string kernel(const Body &body, const std::string &name, const std::string &indices) {
    std::string text = "\nextern \"C\" __global__ void " + name + "(" + parameters(body) + ") {\n";
    text += indices;
    for (const Array &array : body.arrays) {
        if (!is_per_element(array))
            continue;
        const bool is_output = array.role == Array::output;
        text.append(is_output ? "    " : "    const ").append(body.type_of(array));
        text.append(is_output ? " *const " : " ").append(array.name);
        text.append(is_output ? " = &" : " = ").append(array.name).append("_data[");
        text.append(body.subscript({"i", "j", "k"})).append("];\n");
    }
    return text + body.text + "}\n";
}

} // namespace

std::string baseline_source(const Body &body) {
    return accessor(body) + kernel(body, "flat", flat_indices(body)) +
           (body.rank > 1 ? kernel(body, "tiled", tiled_indices(body)) : "");
}

std::vector<loops::Launch> baseline_launches(const Body &body,
                                             const std::vector<void *> &addresses) {
    const auto points = static_cast<unsigned>(body.points());
    std::vector<loops::Argument> arguments(addresses.begin(), addresses.end());
    arguments.insert(arguments.end(),
                     {body.size(0), body.size(1), body.size(2), points, body.steps});
    if (body.is_double)
        arguments.emplace_back(body.alpha);
    else
        arguments.emplace_back(static_cast<float>(body.alpha));

    std::vector<loops::Launch> launches = {
        {"flat", loops::grid_over(block_threads, points), block_threads, arguments}};
    if (body.rank == 1)
        return launches;
    for (const dim3 block : loops::block_shapes) {
        dim3 grid =
            loops::grid_over(block, body.extent[body.stored(0)], body.extent[body.stored(1)],
                             body.rank == 3 ? body.extent[body.stored(2)] : 1);
        if (is_tall(body)) {
            grid.z = (grid.y + most_grid_rows - 1) / most_grid_rows;
            grid.y = (grid.y + grid.z - 1) / grid.z;
        }
        launches.push_back({"tiled", grid, block, arguments});
    }
    return launches;
}

} // namespace bench::bodies
