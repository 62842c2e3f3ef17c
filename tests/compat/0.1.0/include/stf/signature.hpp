/* Compile-time matching of a task's arguments against a kernel's parameters. Private. */
#ifndef STF_SIGNATURE_HPP
#define STF_SIGNATURE_HPP

#include <stf/arg.h>

#include <type_traits>

namespace stf_detail {

/* A plain stf_arg could be anything, and is left to the check at run time. */
template <class Param, class Arg> struct fits : std::true_type {};

template <class Param> struct fits<Param, access> : std::is_pointer<Param> {};

/* A pointer may gain const or become void *, which leaves its bytes as they are. */
template <class Param, class T> struct fits<Param, value<T>> {
    using Target = std::remove_pointer_t<Param>;
    static constexpr bool value =
        std::is_same<Param, std::remove_cv_t<T>>::value ||
        (std::is_pointer<T>::value && std::is_convertible<T, Param>::value &&
         (std::is_void<Target>::value ||
          std::is_same<std::remove_cv_t<Target>, std::remove_pointer_t<T>>::value));
};

template <class Arg> struct may_be_token : std::true_type {};
template <class T> struct may_be_token<value<T>> : std::false_type {};

template <class... Params> struct signature {
    static constexpr size_t count = sizeof...(Params);

    /* Whether a datum is a token, and so takes no parameter, is only known at run time. The
     * arguments pass if they match for some choice of tokens. filled[i] says that those seen so
     * far can fill exactly i parameters. */
    template <class Arg> static constexpr void take(bool (&filled)[count + 1]) {
        const bool fit[] = {fits<Params, Arg>::value..., false};
        for (size_t i = count; i != 0; i--)
            filled[i] = (filled[i - 1] && fit[i - 1]) || (filled[i] && may_be_token<Arg>::value);
        filled[0] = filled[0] && may_be_token<Arg>::value;
    }

    template <class... Args> static constexpr bool accepts() {
        bool filled[count + 1] = {true};
        (take<Args>(filled), ...);
        return filled[count];
    }

    static constexpr uint64_t non_pointers() {
        const bool is_pointer[] = {std::is_pointer<Params>::value..., false};
        uint64_t bits = 0;
        for (size_t i = 0; i != count && i != 64; i++)
            bits |= is_pointer[i] ? 0 : uint64_t{1} << i;
        return bits;
    }
};

/* Hidden, as the loader would never unload a library that exported these. */
template <class... Params> struct __attribute__((visibility("hidden"))) summary_of {
    static constexpr uint32_t sizes[] = {sizeof(Params)..., 0};
    static constexpr stf_signature_ value = {sizeof...(Params), sizes,
                                             signature<Params...>::non_pointers()};
};

template <class... Params> constexpr const stf_signature_ *summary(void (*)(Params...)) {
    return &summary_of<Params...>::value;
}

} // namespace stf_detail

#endif
