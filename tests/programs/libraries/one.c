// @build -shared -fPIC
int number(void) {
    return 1;
}
