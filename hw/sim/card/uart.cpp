#include "card/uart.h"

#include <iostream>

namespace ds {

void Uart::tick(const CoreOutputs& core, CoreInputs& inputs) {
  if (core.console_valid && inputs.console_ready) print(static_cast<char>(core.console_data));
  inputs.console_ready = simulation_.now() >= free_at_;
  inputs.typed_valid = arrived_.has_value();
  inputs.typed = std::exchange(arrived_, std::nullopt).value_or(inputs.typed);
}

void Uart::type(std::string_view characters) {
  for (const char character : characters) {
    typed_until_ = std::max(typed_until_, simulation_.now()) + kCharacterTime;
    simulation_.at(typed_until_, [this, character] { arrived_ = character; });
  }
}

void Uart::print(char character) {
  constexpr size_t kKept = 64 * kKiB;
  if (output_.size() == 2 * kKept) output_.erase(0, kKept);
  output_ += character;
  if (to_stderr_) std::cerr << character;
  if (on_output) on_output(character);
  if (!paced_) return;
  free_at_ = simulation_.now() + kCharacterTime;
  simulation_.at(free_at_, [] {});  // wakes the clock
}

}  // namespace ds
