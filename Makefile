export PATH := $(PATH):$(HOME)/.cargo/bin

# Tests and benchmarks use the package as built here, whatever else is installed.
LIBRARY := $(CURDIR)/target/library
WITH_LIBRARY := R_LIBS="$(LIBRARY)$${R_LIBS:+:$$R_LIBS}"

.PHONY: demo test test-slow test-arm bench local lint test-rust test-r check docs dist

demo:
	scripts/setup.sh demo
	Rscript -e 'if (file.access(.libPaths()[1], 2) != 0) dir.create(Sys.getenv("R_LIBS_USER"), recursive = TRUE)'
	R CMD INSTALL rpkg
	Rscript scripts/demo.R

test:
	scripts/setup.sh test
	RANKDEP_CHECKED=true $(MAKE) local
	$(MAKE) --jobs=2 --output-sync test-r lint test-rust

# Simulations of level, power and tails. ONLY=tails runs slow/tails.R alone.
test-slow:
	scripts/setup.sh slow
	$(MAKE) local
	for script in slow/$(or $(ONLY),*).R; do $(WITH_LIBRARY) Rscript $$script || exit 1; done
	$(if $(ONLY),,$(MAKE) test-arm)

# The Rust tests on an emulated 64-bit Arm processor.
test-arm:
	scripts/setup.sh arm
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
	cargo test --locked --target aarch64-unknown-linux-gnu

# ONLY=screens runs benches/screens.R alone.
bench:
	scripts/setup.sh bench
	$(MAKE) local
	for script in benches/$(or $(ONLY),*).R; do $(WITH_LIBRARY) Rscript $$script || exit 1; done
	$(if $(ONLY),,cargo bench --bench engine)

local:
	mkdir -p "$(LIBRARY)"
	R CMD INSTALL --library="$(LIBRARY)" rpkg

lint:
	+cargo fmt --all --check
	+cargo clippy --workspace --all-targets --locked -- -D warnings
	$(WITH_LIBRARY) Rscript scripts/lint.R

test-rust:
	+cargo test --locked --workspace --target host-tuple

test-r:
	cd rpkg/tests && $(WITH_LIBRARY) NOT_CRAN=true Rscript testthat.R

# CRAN's checks on the offline tarball, away from the checkout.
check:
	scripts/setup.sh test
	$(MAKE) dist
	cd "$$(mktemp -d)" && _R_CHECK_CRAN_INCOMING_REMOTE_=false R CMD check --as-cran --no-manual "$(CURDIR)"/dist/rankdep_*.tar.gz

# Help pages and NAMESPACE, from the comments in rpkg/R, and the crates' credits. It needs jq.
docs:
	Rscript -e 'roxygen2::roxygenise("rpkg", load_code = "source")'
	{ echo "rankdep is built from these Rust crates. Each has its version, its licence, and its authors or home."; \
	  echo; scripts/crates.sh; } > rpkg/inst/AUTHORS

# A tarball with every crate inside, which installs offline.
dist:
	scripts/dist.sh
