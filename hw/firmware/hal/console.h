// The UART. Text is queued, and dropped if the queue is full, so printing never holds up I/O.
#pragma once

#include <stddef.h>
#include <stdint.h>

void console_print(const char* text);
void console_print_hex(uint32_t value, unsigned digits);
void console_print_decimal(uint64_t value);
// In decimal, with zeros in front to make up `digits`.
void console_print_digits(uint64_t value, unsigned digits);
// Prints a field of Identify without the spaces at its end.
void console_print_padded(const char* field, size_t size);
// For a program with nothing else to do: ends the line, and waits until it has been sent.
void console_end_line(void);
// How many more characters can be queued.
uint32_t console_room(void);
// Prints one line about a link, from register 144h of its bridge.
void console_print_link(const char* name, uint32_t link);
// Background duty.
void console_send(void);
