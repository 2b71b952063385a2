#include "vfio/console_port.h"

#include <fcntl.h>
#include <termios.h>

#include <cstdlib>

namespace ds {

ConsolePort::ConsolePort(std::string path, Uart& uart)
    : path_(std::move(path)),
      uart_(uart),
      card_end_(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  std::array<char, 64> name{};
  if (unlockpt(descriptor()) != 0 || ptsname_r(descriptor(), name.data(), name.size()) != 0) {
    throw UsageError("cannot make a terminal: " + last_error());
  }
  user_end_ = File(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  // Else the terminal would echo the card's output back to it.
  termios mode{};
  cfmakeraw(&mode);
  cfsetspeed(&mode, B115200);
  if (tcsetattr(user_end_.get(), TCSANOW, &mode) != 0 || symlink(name.data(), path_.c_str()) != 0) {
    throw UsageError("cannot make " + path_ + ": " + last_error());
  }
  // As on a real line, what no one reads is lost in the end.
  uart_.on_output = [this](char character) { std::ignore = write(descriptor(), &character, 1); };
}

ConsolePort::~ConsolePort() {
  uart_.on_output = nullptr;
  unlink(path_.c_str());
}

void ConsolePort::serve() {
  std::array<char, 256> typed{};
  const ssize_t got = read(descriptor(), typed.data(), typed.size());
  if (got > 0) uart_.type({typed.data(), static_cast<size_t>(got)});
}

}  // namespace ds
