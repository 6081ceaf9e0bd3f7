// R looks for this symbol, and the reference keeps the Rust library from being dropped at link time.
void R_init_rankdep_extendr(void *dll);

void R_init_rankdep(void *dll) {
    R_init_rankdep_extendr(dll);
}
