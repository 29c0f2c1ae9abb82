; Writes to video memory, which is closed while the display draws a line.
; Arguments follow SDCC's convention for the SM83: the first in DE, the second in BC (a byte in A).

        .module video
        .area   _CODE

; Video memory stays open for at least 16 machine cycles after this. It changes A.
.macro  wait_for_video
        ldh     a, (0x41)
        and     #2
        jr      nz, . - 4
.endm

.macro  copy_two
        wait_for_video
        ld      a, (hl+)
        ld      (bc), a
        inc     c
        ld      a, (hl+)
        ld      (bc), a
.endm

; void copy_picture(const u8 *from, u8 *to): copies 16 tiles to an even address.
_copy_picture::
        ld      h, d
        ld      l, e
        ld      d, #64
1$:     copy_two
        inc     bc
        copy_two
        inc     bc
        dec     d
        jr      nz, 1$
        ret

; void put_cell(const u8 *tiles, u8 *to): writes 2x2 tiles into a tile map.
_put_cell::
        ld      h, d
        ld      l, e
        copy_two
        ld      a, c
        add     #31
        ld      c, a
        jr      nc, 1$
        inc     b
1$:     copy_two
        ret

; void put_tile(u8 *to, u8 tile)
_put_tile::
        ld      b, a
        wait_for_video
        ld      a, b
        ld      (de), a
        ret

; void fill_row(u8 *to, u8 tile): fills the 20 visible tiles of one row of a tile map.
_fill_row::
        ld      h, d
        ld      l, e
        ld      b, a
        ld      c, #4
1$:     wait_for_video
        ld      a, b
        .rept   5
        ld      (hl+), a
        .endm
        dec     c
        jr      nz, 1$
        ret
