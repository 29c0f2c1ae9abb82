; Start-up code and the interrupt vector.

        .module start
        .globl  _main, _on_vertical_blank

        .area   _HEADER (ABS)
        .org    0x40
        jp      _on_vertical_blank

        .org    0x100
        nop
        jp      start

        .org    0x150
start:
        di
        ld      sp, #0xE000
1$:     ldh     a, (0x44)               ; The display may be switched off only in vertical blank.
        cp      #144
        jr      c, 1$
        xor     a
        ldh     (0x40), a
        ld      hl, #0xC000             ; Clear work RAM: every C variable starts at zero.
2$:     ld      (hl+), a
        ld      (hl+), a
        ld      (hl+), a
        ld      (hl+), a
        bit     5, h
        jr      z, 2$
        ld      hl, #transfer           ; While sprites are copied, only high RAM can be read.
        ld      c, #<_copy_sprites
        ld      b, #transfer_end - transfer
3$:     ld      a, (hl+)
        ldh     (c), a
        inc     c
        dec     b
        jr      nz, 3$
        jp      _main

; void copy_sprites(void): copies the sprite table at C000 to the display.
_copy_sprites == 0xFF80
transfer:
        ld      a, #0xC0
        ldh     (0x46), a
        ld      a, #40
1$:     dec     a
        jr      nz, 1$
        ret
transfer_end:

        .area   _CODE
        .area   _HOME
        .area   _DATA
