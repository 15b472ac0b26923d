#include "cupti/api.hpp"

#include "shared_library.hpp"

namespace lapmark::cupti {
namespace {

Api opened;

}  // namespace

void open_api(const std::string& path) {
  void* library = open_library(path.c_str());
  if (!library) throw std::runtime_error("cannot open " + path);
  Api found;
#define LAPMARK_BIND(name, ...) \
  if (!bind_symbol(found.name, library, #name)) throw std::runtime_error(path + " lacks " #name);
  LAPMARK_CUPTI_FUNCTIONS(LAPMARK_BIND)
#define LAPMARK_BIND_OPTIONAL(name, ...) \
  found.can_sample &= bind_symbol(found.name, library, #name);
  LAPMARK_SAMPLING_FUNCTIONS(LAPMARK_BIND_OPTIONAL)
  opened = found;
}

const Api& api() {
  if (!opened.cuptiGetVersion) throw std::runtime_error("CUPTI has not been opened");
  return opened;
}

void check(Status status, const char* function) {
  if (status == kSuccess) return;
  const char* name = nullptr;
  api().cuptiGetResultString(status, &name);
  throw Error(status,
              std::string(function) + " failed with " + (name ? name : std::to_string(status)));
}

}  // namespace lapmark::cupti
