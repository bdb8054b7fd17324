//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The 32 bytes from offset n select the last n bytes of a vector.
DATA  suffixMasks<>+32(SB)/8, $-1
DATA  suffixMasks<>+40(SB)/8, $-1
DATA  suffixMasks<>+48(SB)/8, $-1
DATA  suffixMasks<>+56(SB)/8, $-1
GLOBL suffixMasks<>(SB), RODATA|NOPTR, $64

// BROADCAST fills the vector y, whose lower half is x, with a 32-bit pattern.
#define BROADCAST(pattern, x, y) MOVL $(pattern), AX; VMOVD AX, x; VPBROADCASTD x, y

// Each iteration parses one field without a branch on its sign, length or digits. The next field's address
// depends only on the search for the terminator, so several iterations overlap. The loop stops at a field with
// more than 32 bytes or 19 significant digits, with an exponent outside the table, or near a rounding boundary.
//
// SI: the field      DI: its element of dst   R8: the last element   R9: the last address of a field
// R10: suffixMasks   R11: the power 10⁰       R12: the field's length
// R13: 1 if the field is negative             R15: the field with its leading spaces
TEXT ·parseFieldsAVX2(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R8
	LEAQ -8(DI)(R8*8), R8
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), R9
	LEAQ -(const_vectorBytes+1)(SI)(R9*1), R9
	ADDQ offset+48(FP), SI
	LEAQ suffixMasks<>(SB), R10
	MOVQ powers+56(FP), R11
	ADDQ $(power__size*const_maxDecimalExponent), R11
	MOVB syntax_Separator+64(FP), AX
	VMOVD AX, X15
	VPBROADCASTB X15, Y15
	MOVB syntax_DecimalMark+65(FP), AX
	VMOVD AX, X14
	VPBROADCASTB X14, Y14
	BROADCAST(0x21212121, X13, Y13) // the byte after the space
	BROADCAST(0x30303030, X12, Y12) // the digit 0
	BROADCAST(0x76767676, X11, Y11) // 128 − 10
	BROADCAST(0x010a010a, X10, Y10) // the bytes 10, 1
	BROADCAST(0x00010064, X9, Y9)   // the words 100, 1
	BROADCAST(0x00012710, X8, Y8)   // the words 10000, 1
	BROADCAST(100000000, X7, Y7)

nextField:
	MOVQ SI, R15

findEnd:
	CMPQ SI, R9
	JHI  done
	CMPB (SI), $' '
	JEQ  skipSpace

	// The field ends at the separator, or at a byte that is not printable ASCII.
	VMOVDQU   (SI), Y0
	VPCMPEQB  Y15, Y0, Y1
	VPCMPGTB  Y0, Y13, Y2
	VPOR      Y1, Y2, Y1
	VPMOVMSKB Y1, R12
	TZCNTL    R12, R12

	// AX has a bit for each byte that is not a digit, and CX for each decimal mark.
	VPSUBB    Y12, Y0, Y1
	VPADDUSB  Y11, Y1, Y1
	VPMOVMSKB Y1, AX
	VPCMPEQB  Y14, Y0, Y2
	VPMOVMSKB Y2, CX
	XORL      R13, R13
	CMPB      (SI), $'-'
	SETEQ     R13
	XORL      R13, AX
	TZCNTL    AX, BX          // the end of the integer part
	BLSIL     AX, DX
	ANDL      DX, CX
	XORL      CX, AX
	TZCNTL    AX, AX          // the end of the digits
	NEGL      CX
	SBBQ      CX, CX          // −1 if there is a decimal mark, or else 0
	LEAQ      (AX)(CX*1), DX
	MOVQ      DX, R14
	SUBQ      BX, DX          // the number of digits in the fraction
	SUBQ      R13, R14        // the number of all digits
	JEQ       done

	// Align the digits at the end of Y0, without the decimal mark.
	LEAQ      (SI)(AX*1), BX
	VMOVDQU   -const_vectorBytes(BX)(CX*1), Y0
	VMOVDQU   (R10)(DX*1), Y1
	VPBLENDVB Y1, -const_vectorBytes(BX), Y0, Y0
	VPSUBB    Y12, Y0, Y0
	VPAND     (R10)(R14*1), Y0, Y0
	NEGQ      DX              // the decimal exponent
	CMPL      AX, R12
	JNE       readExponent

convert:
	// Combine the digits into groups of 2, 4, 8 and 16, and those into the integer R14.
	VPMADDUBSW   Y10, Y0, Y0
	VPMADDWD     Y9, Y0, Y0
	VPACKUSDW    Y0, Y0, Y0
	VPMADDWD     Y8, Y0, Y0
	VPSRLQ       $32, Y0, Y1
	VPMULUDQ     Y7, Y0, Y0
	VPADDQ       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VMOVQ        X0, AX
	VMOVQ        X1, BX
	CMPQ         AX, $1000
	JCC          done
	MOVQ         $10000000000000000, R14
	IMULQ        AX, R14
	ADDQ         BX, R14

	// Multiply by the power of ten, and normalize the high word DX. Both truncations and the shift leave the
	// exact product in [DX, DX+4).
	LEAQ   (DX)(DX*1), BX
	LZCNTQ R14, CX
	SHLXQ  CX, R14, AX
	MULQ   power_mantissa(R11)(BX*8)
	MOVQ   power_exponent(R11)(BX*8), BX
	LZCNTQ DX, AX
	SHLXQ  AX, DX, DX
	ADDQ   $(1023+2*63), BX // the bias, and the scales of the two factors
	SUBQ   CX, BX
	SUBQ   AX, BX

	// Round off 11 bits, unless that interval contains a midpoint. The leading bit increments the exponent.
	LEAL    3(DX), AX
	ANDL    $0x7fc, AX
	CMPL    AX, $0x400
	JEQ     done
	SHLQ    $52, BX
	SHRQ    $11, DX
	ADCQ    DX, BX
	TESTQ   R14, R14
	CMOVQEQ R14, BX
	SHLQ    $63, R13
	ORQ     R13, BX

	MOVBLZX (SI)(R12*1), AX
	LEAQ    1(SI)(R12*1), SI
	CMPQ    DI, R8
	JEQ     lastField
	CMPB    AX, syntax_Separator+64(FP)
	JNE     done
	MOVQ    BX, (DI)
	ADDQ    $8, DI
	JMP     nextField

skipSpace:
	INCQ SI
	JMP  findEnd

	// BX points to the letter. One to three digits must fill the rest of the field.
readExponent:
	JHI     done
	MOVBLZX (BX), AX
	ORL     $0x20, AX
	CMPL    AX, $'e'
	JNE     done
	MOVBLZX 1(BX), CX
	LEAL    -'+'(CX), AX
	TESTL   $~2, AX           // zero for '+' and '-'
	LEAQ    2(BX), AX
	LEAQ    1(BX), BX
	CMOVQEQ AX, BX
	LEAQ    (SI)(R12*1), R14
	SUBQ    R14, BX           // minus the number of digits
	LEAQ    3(BX), AX
	CMPQ    AX, $3
	JCC     done
	VMOVD   CX, X2
	XORL    AX, AX

nextExponentDigit:
	MOVBLZX (R14)(BX*1), CX
	SUBL    $'0', CX
	CMPL    CX, $9
	JHI     done
	LEAL    (AX)(AX*4), AX
	LEAL    (CX)(AX*2), AX
	INCQ    BX
	JNE     nextExponentDigit
	MOVQ    AX, BX
	NEGQ    BX
	VMOVD   X2, CX
	CMPL    CX, $'-'
	CMOVQEQ BX, AX
	ADDQ    AX, DX
	LEAQ    const_maxDecimalExponent(DX), AX
	CMPQ    AX, $(2*const_maxDecimalExponent)
	JLS     convert
	JMP     done

lastField:
	CMPB AX, syntax_LastTerminators_0+66(FP)
	JEQ  storeLast
	CMPB AX, syntax_LastTerminators_1+67(FP)
	JNE  done

storeLast:
	MOVQ BX, (DI)
	ADDQ $8, DI
	MOVQ SI, R15

done:
	VZEROUPPER
	SUBQ dst_base+0(FP), DI
	SHRQ $3, DI
	MOVQ DI, count+72(FP)
	SUBQ text_base+24(FP), R15
	MOVQ R15, next+80(FP)
	RET
