// A guest with removed functions, deep inlining and many kinds of C++ names.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

int unused(int x) { return std::to_string(x).size(); }

namespace {
struct Point {
  int x, y;
  bool operator<(const Point &p) const { return x < p.x; }
  Point operator<<(int n) const & { return {x << n, y << n}; }
  const Point *operator->() const { return this; }
  int operator[](int i) const { return i ? y : x; }
  operator unsigned long() const { return x; }
  template <class T> bool operator>(T t) const { return x > t; }
};
template <class T> bool operator<(T t, const Point &p) { return t < p.x; }
template <class... T> auto sum(T... t) -> decltype((t + ...)) { return (t + ...); }
} // namespace

int main(int argc, char **argv) {
  std::vector<Point> points;
  std::map<std::string, int> counts;
  for (int i = 0; i < argc; i++) points.push_back(Point{counts[argv[i]]++, i} << 1);
  std::sort(points.begin(), points.end());
  auto shared = std::make_shared<Point>(points[0]);
  std::function<int(int)> f = [&](auto n) { return (*shared)[n] + (*shared)->y; };
  printf("%d %lu\n", sum(f(0), *shared > 1, 'a' < *shared), (unsigned long)*shared);
}
