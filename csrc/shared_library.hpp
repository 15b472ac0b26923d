// Libraries that are opened at run time, so that the extension links none of them.
#pragma once

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <dlfcn.h>
#endif

namespace lapmark {

// Each returns null on failure.
#ifdef _WIN32
inline void* open_library(const char* name) { return LoadLibraryA(name); }
inline void* loaded_library(const char* name) { return GetModuleHandleA(name); }
inline void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}
#else
inline void* open_library(const char* name) { return dlopen(name, RTLD_NOW); }
inline void* loaded_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_NOLOAD); }
inline void* find_symbol(void* library, const char* name) { return dlsym(library, name); }
#endif

template <typename Function>
bool bind_symbol(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(find_symbol(library, name));
  return function != nullptr;
}

}  // namespace lapmark
