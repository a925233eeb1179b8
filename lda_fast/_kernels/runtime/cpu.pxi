# What the processor and its operating system can run. Compiled for the baseline.

cdef extern from *:
    """
    /* Not __builtin_cpu_supports, whose runtime a Windows build by Clang does not start. */
    #if defined(__x86_64__) && defined(__GNUC__)
    #include <cpuid.h>
    /* Whether a register (0 to 3 for a to d) of this leaf has all these bits. */
    static int has_bits(unsigned leaf, unsigned subleaf, int which, unsigned bits) {
        unsigned r[4];
        if (!__get_cpuid_count(leaf, 0, r, r + 1, r + 2, r + 3) || (subleaf && r[0] < subleaf))
            return 0;
        __cpuid_count(leaf, subleaf, r[0], r[1], r[2], r[3]);
        return (r[which] & bits) == bits;
    }
    /* Whether the operating system saves these groups of registers. */
    static int saves(unsigned groups) {
        unsigned low, high;
        if (!has_bits(1, 0, 2, 1u << 27)) return 0;
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
        return (low & groups) == groups;
    }
    #else
    #define has_bits(leaf, subleaf, which, bits) 0
    #define saves(groups) 0
    #endif
    /* FMA and AVX; then AVX2. */
    #define HAS_AVX2 (saves(0x06) && has_bits(1, 0, 2, 0x10001000) && has_bits(7, 0, 1, 1u << 5))
    #define HAS_AVX_VNNI has_bits(7, 1, 0, 1u << 4)
    /* F, DQ, BW and VL. */
    #define HAS_AVX512 (saves(0xe6) && has_bits(7, 0, 1, 0xc0030000))
    #define HAS_AVX512_VNNI has_bits(7, 0, 2, 1u << 11)

    #if defined(__aarch64__) && defined(__linux__)
    #include <sys/auxv.h>
    #define HAS_DOTPROD (getauxval(AT_HWCAP) >> 20 & 1) /* HWCAP_ASIMDDP */
    #elif defined(__aarch64__) && defined(__APPLE__)
    #define HAS_DOTPROD 1
    #else
    #define HAS_DOTPROD 0
    #endif
    """
    const bint HAS_AVX2
    const bint HAS_AVX512
    const bint HAS_AVX512_VNNI
    const bint HAS_DOTPROD
    const bint HAS_AVX_VNNI


def count_lanes(table):
    return kernels_of(table).lanes


def instruction_sets():
    runs = {
        "baseline": True,
        "dotprod": HAS_DOTPROD,
        "avx2": HAS_AVX2,
        "avx2_vnni": HAS_AVX2 and HAS_AVX_VNNI,
        "avx512": HAS_AVX2 and HAS_AVX512,
        "avx512_vnni": HAS_AVX2 and HAS_AVX512 and HAS_AVX512_VNNI,
    }
    return [name for name in runs if runs[name]]
