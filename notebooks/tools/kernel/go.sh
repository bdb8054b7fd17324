#!/bin/sh
# The go command as GoNB sees it.
case "$*" in
# GoNB runs this before every build. It ignores the workspace, and would fetch the newest version of any import.
"get" | "get -t") exit 0 ;;
# Linking is most of a cell's time. It is faster without a symbol table and without garbage collections below GOMEMLIMIT.
"build -o $GONB_TMP_DIR/gonb_"* | "build -o $GONB_TMP_DIR/accpca-readtable "*) shift && set -- build -ldflags=-s "$@" ;;
"test -c -o $GONB_TMP_DIR/gonb_"*) ;;
*) exec "$ACCPCA_GO" "$@" ;;
esac
flags=$("$ACCPCA_NOTEBOOK" print-build-flags "$GONB_TMP_DIR") || exit
GOFLAGS=$flags GOGC=off GOMEMLIMIT=512MiB exec "$ACCPCA_GO" "$@"
