// Typing at the card's console, as a person or a script does.
#pragma once

#include "scenario.h"

namespace ds {

inline constexpr std::string_view kPrompt = "dshield> ";

inline bool says(const std::string& printed, const std::string& words) {
  return printed.find(words) != std::string::npos;
}

// Returns all that the card prints up to its next prompt, with the echo.
inline std::string type_keys(Machine& machine, const std::string& keys) {
  std::string printed;
  machine.card().uart().on_output = [&](char character) { printed += character; };
  machine.card().uart().type(keys);
  const bool prompted =
      machine.simulation.run_until([&] { return printed.ends_with(kPrompt); }, 2 * kSecond);
  machine.card().uart().on_output = nullptr;
  CHECK(prompted);
  return printed;
}

// Returns the answer alone, with plain line ends.
inline std::string ask(Machine& machine, const std::string& line) {
  std::string printed = type_keys(machine, line + "\r");
  std::erase(printed, '\r');
  printed.resize(printed.size() - kPrompt.size());
  return printed.substr(printed.find('\n') + 1);
}

inline void await_console(Machine& machine, const std::string& words, Time limit = 2 * kSecond) {
  const std::string& console = machine.card().console();
  if (!machine.simulation.run_until([&] { return console.ends_with(words + "\r\n"); }, limit)) {
    fail("the console never said \"", words, '"');
  }
}

}  // namespace ds
