#include "hal/console.h"

#include "hal/background.h"

// One character at 115200 baud.
#define CHARACTER_TIME MICROSECONDS(86)

static struct {
  char text[256];
  uint8_t head, tail;
} queue;

uint32_t console_room(void) { return (uint8_t)(queue.head - queue.tail - 1); }

static void put(char character) {
  if (console_room() != 0) queue.text[queue.tail++] = character;
}

void console_print(const char* text) {
  for (; *text; text++) {
    if (*text == '\n') put('\r');
    put(*text);
  }
  background_run_by(after(CHARACTER_TIME));
}

void console_print_hex(uint32_t value, unsigned digits) {
  while (digits--) put("0123456789abcdef"[value >> (4 * digits) & 15]);
}

void console_print_digits(uint64_t value, unsigned digits) {
  char text[21] = {0};
  char *end = &text[20], *digit = end;
  for (; value != 0 || digit > end - digits; value /= 10) *--digit = (char)('0' + value % 10);
  console_print(digit);
}

void console_print_decimal(uint64_t value) { console_print_digits(value, 1); }

void console_print_padded(const char* field, size_t size) {
  while (size != 0 && field[size - 1] == ' ') size--;
  for (size_t i = 0; i < size; i++) put(field[i]);
}

void console_end_line(void) {
  console_print("\n");
  while (queue.head != queue.tail) doze(0, after(CHARACTER_TIME));
}

void console_print_link(const char* name, uint32_t link) {
  enum { GEN2 = 1 << 0, UP = 1 << 11, GEN3 = 1 << 12 };
  console_print(name);
  if (link & UP) {
    console_print(link & GEN3 ? " link: Gen3 x" : link & GEN2 ? " link: Gen2 x" : " link: Gen1 x");
    console_print_hex(1u << (link >> 1 & 3), 1);
  } else {
    console_print(" link: down, LTSSM ");
    console_print_hex(link >> 3 & 0x3F, 2);
  }
  console_print("\n");
}

void console_send(void) {
  while (queue.head != queue.tail) {
    if (REG(console) & MASK(CONSOLE__BUSY)) {
      background_run_by(after(CHARACTER_TIME));
      return;
    }
    REG(console) = (uint8_t)queue.text[queue.head++] | MASK(CONSOLE__SEND);
  }
}
