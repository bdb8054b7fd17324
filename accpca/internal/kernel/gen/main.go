// Command gen writes the assembly of package kernel into the parent directory.
package main

import (
	"bytes"
	"flag"
	"log"
	"os"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // avo programs read as assembly
)

const amd64File, arm64File = "../tiles_amd64.s", "../tiles_arm64.s"

func main() {
	ConstraintExpr("!purego")
	// The tiles do not convert float64 to float32, which is faster in CenterRows.
	conversions := [][2]precision{{double, double}, {single, single}, {single, double}}
	emitVariants("mulAVX", "tile", conversions, extension.emitMulTiles)
	emitVariants("dotAVX", "tile", conversions, extension.emitDotTiles)
	emitVariants("momentsAVX", "tile", conversions, extension.emitMomentTiles)
	emitVariants("centerAVX", "centerArgs", append(conversions, [2]precision{double, single}), extension.emitCenterRows)
	emitAccumulate(double)
	emitAccumulate(single)
	emitVariants("quantizeInt16", "tile", [][2]precision{{single, single}}, extension.emitQuantizeInt16)
	emitVariants("mulInt16", "tile", [][2]precision{{single, single}}, extension.emitMulInt16Tiles)
	emitRowTiles("mulSparse", emitGather)
	emitRowTiles("mulSparseT", emitScatter)
	emitPanelTiles("mulSparsePanel", emitScatter)
	emitPanelTiles("mulSparsePanelT", emitGather)
	emitPositionTiles()
	emitLogarithm()
	emitPrefetch()

	exitOnError(flag.Set("out", amd64File))
	Generate()
	includeFieldOffsets(amd64File)
	exitOnError(os.WriteFile(arm64File, generateNEONTiles(), 0o644))
}

// includeFieldOffsets lets the assembly name the fields of the argument structs.
func includeFieldOffsets(path string) {
	text, err := os.ReadFile(path)
	exitOnError(err)
	text = bytes.Replace(text, []byte("#include"), []byte("#include \"go_asm.h\"\n#include"), 1)
	exitOnError(os.WriteFile(path, text, 0o644))
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
