// Builds, writes, parses and indexes documents with JsonCpp: maps, strings, streams and virtual calls. Argument: rounds.
#include <json/json.h>
#include <algorithm>
#include <sstream>
#include <unordered_map>
#include "driver.h"

static Json::Value order(int id) {
  Json::Value order;
  order["id"] = id;
  order["customer"]["name"] = "customer \"" + std::to_string(random_below(300)) + "\" of the northern branch";
  order["paid"] = id % 3 == 0;
  for (int i = random_below(6); i >= 0; i--) {
    Json::Value &line = order["lines"].append(Json::objectValue);
    line["article"] = "a" + std::to_string(random_below(5000));
    line["count"] = int(random_below(100));
  }
  return order;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  for (int round = 0; round < atoi(argv[1]); round++) {
    Json::Value orders, parsed;
    for (int id = 0; id < 1000; id++) orders.append(order(id));
    std::stringstream text;
    text << orders;
    text >> parsed;
    CHECK(parsed == orders);
    std::unordered_map<std::string, unsigned> sold;
    for (const Json::Value &order : parsed)
      for (const Json::Value &line : order["lines"]) sold[line["article"].asString()] += line["count"].asUInt();
    std::vector<std::pair<std::string, unsigned>> ranking(sold.begin(), sold.end());
    std::sort(ranking.begin(), ranking.end());
    for (const auto &[article, count] : ranking) mix_bytes(article.data(), article.size()), mix(count);
  }
  return print_checksum();
}
