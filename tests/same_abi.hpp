// Whether our declaration of a function can stand in for NVIDIA's.
#pragma once

#include <type_traits>

template <typename A, typename B>
constexpr bool alike = sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;
template <typename R, typename... Ours, typename S, typename... Theirs>
constexpr bool same_abi(R (*)(Ours...), S (*)(Theirs...)) {
  return alike<R, S> && (alike<Ours, Theirs> && ...);
}
