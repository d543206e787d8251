// Runs a script in Lua: tables, closures, strings, floating point and the collector. Argument: rounds.
#include "driver.h"
#include "lauxlib.h"
#include "lualib.h"

static const char *script =
    "local function tree(d) return d == 0 and {} or {tree(d - 1), tree(d - 1)} end "
    "local function count(t) return t[1] and 1 + count(t[1]) + count(t[2]) or 1 end "
    "local Point = {} Point.__index = Point "
    "function Point:step(c) self.x, self.y = self.x * self.x - self.y * self.y + c, 2 * self.x * self.y + 0.3 end "
    "local sum = 0 "
    "for round = 1, rounds do "
    "  local composite, words = {}, {} "
    "  for i = 2, 40000 do "
    "    if not composite[i] then sum = sum + i for j = 2 * i, 40000, i do composite[j] = true end end "
    "  end "
    "  for i = 1, 3000 do words[i] = string.format('w%x', i * 7919 % 3001 + round) end "
    "  table.sort(words, function(a, b) return a > b end) "
    "  for digits in table.concat(words, ' '):gmatch('%d+') do sum = (sum * 31 + #digits) % 1000003 end "
    "  for i = 1, 1000 do "
    "    local p, n = setmetatable({x = 0.0, y = 0.0}, Point), 0 "
    "    while n < 50 and p.x * p.x + p.y * p.y < 4 do p:step(i / 500 - 1.5) n = n + 1 end "
    "    sum = sum + n "
    "  end "
    "  sum = sum + count(tree(12)) "
    "end "
    "return sum";

int main(int argc, char **argv) {
  CHECK(argc == 2);
  lua_State *lua = luaL_newstate();
  luaL_requiref(lua, "_G", luaopen_base, 1);
  luaL_requiref(lua, "string", luaopen_string, 1);
  luaL_requiref(lua, "table", luaopen_table, 1);
  lua_pushinteger(lua, atoi(argv[1]));
  lua_setglobal(lua, "rounds");
  CHECK(luaL_dostring(lua, script) == LUA_OK);
  mix(lua_tointeger(lua, -1));
  return print_checksum();
}
