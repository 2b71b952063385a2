// Pro's table of leaves in host memory, through the hardware's scans.
#pragma once

#include "parse/layout.h"

// Leaves are numbered as lines are, so a scan takes either.
typedef enum { SCAN_CLEAR, SCAN_LOAD, SCAN_SWEEP, SCAN_DROP } scan_t;

// The lines that the memory granted now has room for, and that the volume can use.
uint32_t table_lines_available(void);
uint32_t table_pages(uint32_t lines);
// Starts an empty table of so many lines, or goes without. Nothing may be moving.
bool table_open(uint32_t lines);

// The hardware goes on by itself. False if an earlier scan does not end.
bool table_start_scan(scan_t scan, uint32_t first, uint32_t count);
// Starts to store the dirty ones among these leaves, and perhaps others.
bool table_sweep(extent_t leaves);
// Forgets these leaves, dirty or not.
bool table_drop(extent_t leaves);
