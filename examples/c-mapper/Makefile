# Needs wit-bindgen, clang with a WASI libc (in Debian: clang, lld, wasi-libc and libclang-rt-dev-wasm32),
# and wasm-component-ld, which comes with Rust and with the WASI SDK.
WIT ?= ../../wit
CLANG ?= clang
LINKER ?= $(shell rustc --print target-libdir)/../bin/wasm-component-ld

# The link has no -O, with which clang would run any wasm-opt on the PATH, and that cannot read a component.
c_words.wasm: words.c $(wildcard $(WIT)/*.wit)
	wit-bindgen c $(WIT) --world mapper-plugin --out-dir target
	cd target && $(CLANG) --target=wasm32-wasi -O3 -msimd128 -mbulk-memory -Wall -Werror -I. -c ../words.c mapper_plugin.c
	$(CLANG) --target=wasm32-wasi -mexec-model=reactor -fuse-ld=$(LINKER) -Wl,--strip-debug target/*.o -o $@
