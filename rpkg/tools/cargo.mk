# Shared by Makevars and Makevars.win, and run from src/.
# In a checkout, build the real workspace, and keep target/ outside the package.
# In a tarball, workspace/ holds a copy of it, and from `make dist` the crates too.
# There CRAN's policy applies: two build jobs, and no writing to the user's home.
# RANKDEP_CHECKED asks for the build of the Rust tests, which checks for overflow, so that one build serves all tests.
IN_CHECKOUT = test -f rust/Cargo.toml && test -f ../../Cargo.toml && test -f ../../src/lib.rs

$(SHLIB): librankdep_r.a

librankdep_r.a: always
	export PATH="$$PATH:$$HOME/.cargo/bin" R_HOME="$(R_HOME)"; \
	command -v cargo > /dev/null || { echo "rankdep needs Rust 1.100 or later: see https://rustup.rs"; exit 1; }; \
	test "`rustc --version | cut -d. -f2`" -ge 100 || { echo "rankdep needs Rust 1.100 or later, not `rustc --version`"; exit 1; }; \
	here="$$PWD"; \
	if $(IN_CHECKOUT); then cd ../..; else cd workspace; export CARGO_BUILD_JOBS="$${CARGO_BUILD_JOBS:-2}"; fi; \
	if test -f vendor.tar.xz; then tar -xJf vendor.tar.xz && mkdir -p .cargo && cp vendor.toml .cargo/config.toml; export CARGO_HOME="$$PWD/.cargo"; fi; \
	cargo --version && rustc --version && \
	target="$(RUST_TARGET)" && \
	if test -n "$$RANKDEP_CHECKED"; then build=debug what="--workspace --lib --tests"; else build=release what="--release --package rankdep-r"; fi && \
	cargo build $$what --locked --target-dir target --target "$$target" && \
	cp "target/$$target/$$build"/librankdep_r.a "$$here"/

tidy: $(SHLIB)
	rm -rf librankdep_r.a workspace/target workspace/vendor workspace/.cargo

always:

.PHONY: all tidy always
