fn main() {
    gpusort_build::functions();
}
