// The board's serial line, at 115200 baud.
#pragma once

#include <optional>

#include "card/core.h"

namespace ds {

class Uart {
 public:
  static constexpr Time kCharacterTime = 10 * kSecond / 115200;

  // Unless `paced`, what the card sends takes no time. With `to_stderr`, it is copied there.
  Uart(Simulation& simulation, bool paced, bool to_stderr)
      : simulation_(simulation), paced_(paced), to_stderr_(to_stderr) {}

  void tick(const CoreOutputs& core, CoreInputs& inputs);
  [[nodiscard]] bool quiet(const CoreOutputs& core) const {
    return !core.console_valid || simulation_.now() < free_at_;
  }

  // Sends these to the card, back to back, whether or not it has room.
  void type(std::string_view characters);
  // The card's most recent output.
  [[nodiscard]] const std::string& output() const { return output_; }

  std::function<void(char)> on_output;

 private:
  void print(char character);

  Simulation& simulation_;
  bool paced_;
  bool to_stderr_;
  Time free_at_ = 0;
  Time typed_until_ = 0;
  std::optional<u8> arrived_;
  std::string output_;
};

}  // namespace ds
