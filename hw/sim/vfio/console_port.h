// The card's UART as a pseudo-terminal, for picocom or `dshield reg --serial`.
#pragma once

#include "base/file.h"
#include "card/uart.h"

namespace ds {

// `path` becomes a link to the terminal, and is removed with the object.
class ConsolePort {
 public:
  ConsolePort(std::string path, Uart& uart);
  ~ConsolePort();
  ConsolePort(const ConsolePort&) = delete;
  ConsolePort& operator=(const ConsolePort&) = delete;

  [[nodiscard]] int descriptor() const { return card_end_.get(); }
  // Passes on what has been typed.
  void serve();

 private:
  std::string path_;
  Uart& uart_;
  File card_end_;
  File user_end_;  // held open, so that users can come and go
};

}  // namespace ds
