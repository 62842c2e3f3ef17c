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

    static constexpr uint64_t not_pointers() {
        uint64_t mask = 0;
        uint64_t bit = 1;
        ((mask |= std::is_pointer<Params>::value ? 0 : bit, bit <<= 1), ...);
        return (void)bit, mask;
    }
};

template <class... Params> constexpr uint64_t not_pointers(void (*)(Params...)) {
    return signature<Params...>::not_pointers();
}

} // namespace stf_detail

#endif
