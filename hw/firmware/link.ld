ENTRY(_start)
MEMORY { ram : ORIGIN = 0, LENGTH = 128K }

SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) } > ram
  .data : { *(.data .data.* .sdata .sdata.*) } > ram

  /* The stack lies below the variables, so that one loop clears both. */
  .bss (NOLOAD) : ALIGN(64) {
    __clear_start = .;
    . += 5K;
    __stack_top = .;
    __global_pointer$ = . + 2K - 64;
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(64);
    __clear_end = .;
  } > ram
  .noinit (NOLOAD) : { *(.noinit) } > ram

  /DISCARD/ : { *(.eh_frame .note.*) }
}

ASSERT(SIZEOF(.data) == 0, "RAM is not reloaded at reset, so every variable must start as zero")
