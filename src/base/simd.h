#pragma once

/// Compiles a function for each level of x86-64 and picks one when the program loads. It costs an indirect call and
/// three times the code, so it belongs on loops over a batch that were measured to gain. What such a function calls
/// must be inlined to gain too, and it must not throw. ThreadSanitizer cannot run the dispatch; Clang rejects it on
/// templates.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SHEAF_VECTORIZED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define SHEAF_VECTORIZED
#endif

#define SHEAF_INLINE inline __attribute__((always_inline))
