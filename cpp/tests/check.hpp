// Just enough of a test framework.
#pragma once

#include <cstdio>

#include "geometry.hpp"

namespace testing {

inline int checks = 0;
inline int failures = 0;

inline void expect(bool holds, const char* text, const char* file, int line) {
  ++checks;
  if (holds) return;
  ++failures;
  std::fprintf(stderr, "%s:%d: %s\n", file, line, text);
}

inline bool near(arena::Vec a, arena::Vec b) { return arena::within(a, b, 1e-9); }

}  // namespace testing

#define EXPECT(...) testing::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
