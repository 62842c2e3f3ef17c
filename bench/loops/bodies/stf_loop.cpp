#include "stf_loop.hpp"

#include "../../stf_context.hpp"

namespace bench::bodies {
namespace {

stf_param parameter(stf_param_kind kind, const char *type, const char *name, size_t size) {
    stf_param param = {};
    param.kind = kind;
    param.type = type;
    param.name = name;
    param.size = size;
    return param;
}

size_t element_size(const Body &body, const Array &array) {
    return array.role == Array::indices ? sizeof(int) : body.type_size();
}

// The arrays, and then the values that the text uses. No other word has a value's name in it.
std::vector<stf_param> parameters(const Body &body) {
    std::vector<stf_param> params;
    for (const Array &array : body.arrays) {
        params.push_back(parameter(array.kind, body.type_of(array), array.name.c_str(),
                                   element_size(body, array)));
    }
    for (const char *name : {size_names[0], size_names[1], size_names[2], "steps"}) {
        if (body.text.find(name) != std::string::npos)
            params.push_back(parameter(STF_PARAM_VALUE, "int", name, sizeof(int)));
    }
    if (body.text.find("alpha") != std::string::npos)
        params.push_back(parameter(STF_PARAM_VALUE, body.type(), "alpha", body.type_size()));
    return params;
}

stf_shape shape_of(const Body &body, const Array &array) {
    if (array.role == Array::table)
        return stf_shape_1d(body.table_size + gather_width, body.type_size());
    stf_shape shape = stf_shape_1d(body.elements(), element_size(body, array));
    if (body.flat_data)
        return shape;
    std::array<size_t, 3> strides = {};
    size_t stride = 1;
    for (int n = 0; n < body.rank; n++) {
        strides[body.stored(n)] = stride;
        stride *= body.size(body.stored(n));
    }
    // A per-element parameter takes the loop's indices in the order of their declaration.
    shape.rank = body.rank;
    for (int n = 0; n < body.rank; n++) {
        const int d = body.access == Access::per_element ? body.declared(n) : n;
        shape.extent[n] = body.size(d);
        shape.stride[n] = strides[d];
    }
    return shape;
}

stf_box box_of(const Body &body) {
    stf_box box = stf_range(1);
    box.rank = body.rank;
    for (int n = 0; n < body.rank; n++) {
        const int d = body.declared(n);
        box.lower[n] = body.halo[d];
        box.upper[n] = body.halo[d] + body.extent[d];
    }
    return box;
}

} // namespace

std::string loop_definition(const Body &body) {
    constexpr const char *kinds[] = {"",      "VALUE",   "SCALAR",   "IN",        "OUT",
                                     "INOUT", "EACH_IN", "EACH_OUT", "EACH_INOUT"};
    std::string list;
    for (const stf_param &param : parameters(body)) {
        list.append(list.empty() ? "STF_" : ", STF_").append(kinds[param.kind]);
        list.append("(").append(param.type).append(", ").append(param.name).append(")");
    }
    return "STF_LOOP(body, (" + body.indices() + "), (" + list + "), {\n" + body.text + "});\n";
}

StfLoop::StfLoop(const Body &body, const std::vector<void *> &addresses)
    : ctx(create_stf_context(STF_GRAPH_BACKEND)), sizes{body.size(0), body.size(1), body.size(2)},
      float_alpha(static_cast<float>(body.alpha)) {
    const std::vector<stf_param> declared = parameters(body);
    const std::string indices = body.indices();
    stf_loop_source source = {};
    source.site = STF_HERE("body");
    source.indices = indices.c_str();
    source.params = declared.data();
    source.param_count = declared.size();
    source.body = body.text.c_str();
    check_stf(stf_loop_create(ctx, &source, &params.loop));
    params.box = box_of(body);

    for (size_t n = 0; n < body.arrays.size(); n++) {
        const stf_shape shape = shape_of(body, body.arrays[n]);
        if (body.arrays[n].role == Array::output) {
            outputs.push_back(stf_data_wrap_shape(ctx, addresses[n], shape));
            arguments.push_back(stf_inout(outputs.back()));
        } else {
            arguments.push_back(stf_in(stf_data_wrap_const_shape(ctx, addresses[n], shape)));
        }
    }
    for (size_t n = body.arrays.size(); n < declared.size(); n++) {
        const std::string name = declared[n].name;
        const void *value = &body.steps;
        if (name == "alpha")
            value = body.is_double ? static_cast<const void *>(&body.alpha) : &float_alpha;
        for (size_t d = 0; d < sizes.size(); d++)
            value = name == size_names[d] ? &sizes[d] : value;
        arguments.push_back(stf_value_bytes(value, declared[n].size));
    }
    return_outputs();
}

StfLoop::~StfLoop() {
    take_outputs();
    check_stf(stf_context_destroy(ctx));
}

void StfLoop::take_outputs() {
    for (const stf_data data : outputs)
        check_stf(stf_data_unfreeze(ctx, data, nullptr));
}

void StfLoop::return_outputs() {
    stf_view view;
    for (const stf_data data : outputs)
        check_stf(stf_data_freeze(ctx, stf_inout(data), nullptr, &view));
}

void StfLoop::launch() {
    check_stf(stf_record_loop(ctx, &params, arguments.data(), arguments.size()));
    check_stf(stf_submit(ctx));
}

void StfLoop::wait() {
    check_stf(stf_wait(ctx));
}

} // namespace bench::bodies
