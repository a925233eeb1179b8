# What the processor and its operating system can run. Compiled for the baseline.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #include <cpuid.h>
    #define HAS(feature) __builtin_cpu_supports(feature)
    /* Not every compiler that can build for AVX-VNNI has a name for it in that function. */
    static int has_avx_vnni(void) {
        unsigned int a, b, c, d;
        return __get_cpuid_count(7, 0, &a, &b, &c, &d) && a >= 1
            && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 4 & 1);
    }
    #else
    #define HAS(feature) 0
    #define has_avx_vnni() 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512dq") && HAS("avx512bw") && HAS("avx512vl"))
    #define HAS_AVX512_VNNI HAS("avx512vnni")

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
    bint has_avx_vnni()


def instruction_sets():
    runs = {
        "baseline": True,
        "dotprod": HAS_DOTPROD,
        "avx2": HAS_AVX2,
        "avx2_vnni": HAS_AVX2 and has_avx_vnni(),
        "avx512": HAS_AVX2 and HAS_AVX512,
        "avx512_vnni": HAS_AVX2 and HAS_AVX512 and HAS_AVX512_VNNI,
    }
    return [name for name in runs if runs[name]]
