"""The constants that trade speed or memory, with the measurement or cache size behind them.

None of them changes a result by more than rounding. Python imports them from here. For Cython,
setup.py writes them to `tuning.pxd`, so they are compiled in: build again after a change.

In a name, `_A_` means "per": MERGE_ROWS_A_CLASS is a number of rows per class. A "helper" is a
thread of the pool, other than the caller.
"""

# ---- Threads

# Waking a thread takes tens of microseconds, so a helper without work spins for this long first.
SPIN_SECONDS = 100e-6
# Work that is worth a share for a helper that is awake, and for one that has to be woken.
AWAKE_SHARE_SECONDS = 3e-6
WAKING_SHARE_SECONDS = 50e-6
# Shorter jobs wake helpers once they have followed each other closely for this long. On two cores
# that makes runs of calls of 30 to 80 microseconds up to 1.7 times faster.
BURST_SECONDS = 500e-6

# A waiting thread checks this often for a fork, and for Ctrl-C where that does not end a wait.
POLL_SECONDS = 0.1

# A loop over many models returns to Python this often, for Ctrl-C and progress.
ROUND_SECONDS = 0.05
# A model that takes longer is itself shared among the threads, and checks for Ctrl-C as it goes.
LONGEST_MODEL_SECONDS = 0.05

# In multiply-adds. BLAS starts no threads for less than the first; a factorisation of more than
# the second runs on a thread of its own, so that Ctrl-C is seen.
SERIAL_BLAS_WORK = 2e4
LONG_BLAS_WORK = 3e9

# Free memory is not checked for less than this, since asking the system costs more than a small
# fit does.
UNCHECKED_BYTES = 1 << 26

# Comparing from the last cache level, at 40 GB/s. Helpers that are awake take a share, which makes
# a run of the drop-in's predictions with 400 kB of weights or more about 1.5 times faster.
COMPARED_BYTE_SECONDS = 0.025e-9

# ---- Reading input

# Converting this many rows of a list takes far longer than all that the quick path saves (10 us).
SHORT_LIST = 256

# From this many labels (0.3 ms), a sample's classes are tried first. A prime step meets each class
# of labels that come in a cycle.
SAMPLED_LABELS = 1 << 17
LABEL_SAMPLE_STEP = 97

# Taking one column out of a frame (16 us in pandas) costs about as much as copying this many of
# its values, so a frame of short columns is copied whole, if it is not too large for that.
SHORT_COLUMN = 2048
MOST_COPIED_FRAME_VALUES = 1 << 22
# Finding out whether pandas would copy a frame costs about as much as copying this many values.
FEW_FRAME_VALUES = 1 << 18
# Polars copies by column in a parallel job, whose start (8 us) pays from about this many rows.
FEW_POLARS_ROWS = 128

# A block that has to be converted holds about this many values: 16 MB of float64.
CONVERTED_VALUES = 1 << 21
# A block that is read in place is bounded by what its labels take, and by the page cache: a
# per-class scatter visits its rows out of order.
MOST_BLOCK_ROWS = 1 << 21
MOST_BLOCK_VALUES = 1 << 28
# With fewer rows at a time, merging their sums would cost more than making them.
FEWEST_BLOCK_ROWS = 32

# Getting the GIL back can take milliseconds in a busy host, so a pass keeps it over fewer labels
# than this, which take about 30 us.
LONG_LABEL_VECTOR = 1 << 15

# Checking this many booleans for bytes above 1 takes about as long as making a Table: 15 us.
MOST_SCANNED_BYTES = 1 << 18

# A merging task holds this many partial results at once.
DASK_FAN_IN = 4

# ---- Summing

# Merging a matrix takes as long as summing about this many rows, and a class's mean that many.
MERGE_ROWS_A_MATRIX = 256
MERGE_ROWS_A_CLASS = 8

# Small batches wait to be summed together, since a merge costs as much as some hundreds of rows.
# They may take 8 MB, or as much as two scatter matrices.
MOST_WAITING_ROWS = 1 << 15
MOST_WAITING_BATCHES = 512
LEAST_WAITING_BYTES = 1 << 23
MOST_WAITING_BYTES = 1 << 28  # copied in a fraction of a second, during which Ctrl-C is not seen

# A piece's panel of rows and its square of the result should share a core's L2 cache.
WIDEST_BLOCK = 384
NARROWEST_BLOCK = 64  # by then packing takes as long as multiplying
WANTED_PIECES = 128  # two each for 64 threads
# Clearing a square and adding it up take about as long as 50 rows of float64.
EFFICIENT_SPAN_ROWS = 1536
FEWEST_SPAN_ROWS = 384
# A span also copies a shift and keeps a sum for each class, which takes about a row's time.
SPAN_ROWS_A_CLASS = 8
SPAN_ROWS_A_CLASS_OF_BYTES = 128  # twice BYTE_ROWS_A_CLASS
# Shorter pieces do not repay waking a thread. After longer ones, threads would finish far apart.
SHORTEST_PIECE_SECONDS = 150e-6
LONGEST_PIECE_SECONDS = 2e-3

# Moving a class to its shift takes about 32 rows' worth of products of bytes, by a count of
# instructions. With fewer rows a class than this, 16-bit products are as quick.
BYTE_ROWS_A_CLASS = 64

SQUARES_A_THREAD = 4  # that may be held at once, waiting for earlier ones
# With fewer features, packing integers costs more than multiplying them saves (Zen 3).
FEWEST_INTEGER_FEATURES = 8
FEWEST_COPIED_FEATURES = 48  # the same for other layouts than BY_ROW, which are copied first
# Summing reports its progress and checks for Ctrl-C this often. For each report the threads wait
# for each other, some 2 ms on average.
REPORT_SECONDS = 0.2

MEAN_VALUES_A_SHARE = 32768  # some 20 us of a pass over the means

# A strip of features is a page of memory to a row, and 32 such rows stay in L2.
STRIP_FEATURES = 512
STRIP_ROWS = 32
# A thread centres this many values between reports: 30 ms at most, soon enough for Ctrl-C.
REPORTED_VALUES = 1 << 22

# For each value of a factor: two passes over it, in cache.
CENTRING_SECONDS = 1e-9

# Counting rows by class: a part takes 20 us or more, and its tallies take under 1 byte a row.
FEWEST_COUNTED_ROWS = 16384
COUNTED_ROWS_A_CLASS = 64

# Sorting rows by class: a part takes 20 us or more, and its counts take at most 1 byte a row.
FEWEST_SORTED_ROWS = 16384
SORTED_ROWS_A_CLASS = 8

# Ledoit-Wolf: copying a value from the last cache level, and adding its square (Zen 3).
FOURTH_POWER_SECONDS = 0.7e-9
FOURTH_POWER_VALUES = 2048  # half of the smallest L1 cache
FOURTH_POWERS_A_PART = 32768  # some 20 us

# Up to this width a thread's matrix is about as large as its L2 cache, so each can have its own.
MOST_FEATURES_A_THREAD = 384
# A class of this much work (Zen 3, AVX2) outlasts the Python around it, which threads cannot share.
SHORTEST_CLASS_SECONDS = 100e-6
SCATTER_PRODUCT_SECONDS = 0.025e-9

# ---- Solving

# On one Zen 3 core: a multiply-add in a large product, and a NumPy step on a value in memory.
MULTIPLY_ADD_SECONDS = 0.05e-9
NUMPY_VALUE_SECONDS = 2e-9
# A part of this many values stays in a core's L2 cache from one NumPy step to the next.
NUMPY_PART_VALUES = 1 << 16
# A product of blocks with this side takes a millisecond, and runs within a tenth of full speed.
PRODUCT_SIDE = 256
# With fewer blocks in the result, a long inner dimension is cut too, into parts of this length.
ENOUGH_PRODUCT_BLOCKS = 64
PRODUCT_DEPTH = 1024

# At 3,000 features on one Zen 3 core, blocks of this side cost 5% to 10% more than one call of
# OpenBLAS. A side of 384 gains 3%, but leaves under half as many blocks to share.
CHOLESKY_BLOCK = 256

REFLECTION_BLOCK = 32  # LAPACK's own number of reflections at a time
TRIDIAGONAL_BLOCK = 16  # a tenth quicker than 32, from 64 to 600 features on Zen 3
FEW_REFLECTED_POINTS = 16  # for fewer, gathering reflections into blocks costs more than it saves

PAIRS_AT_ONCE = 16  # their gaps and solutions stay in the L1 cache up to 128 features

GAP_BLOCK_ROWS = 128  # each block copies the whole scatter, which takes as long as 16 rows do

# In multiply-adds of the product. Below this, LAPACK's SVD is as quick: 0.16 ms at 30 x 64.
SMALL_SVD_WORK = 1e5

PAIR_TASK_SECONDS = 2e-3  # a task's own cost is then a hundredth of it
# Searching for the amount makes a pair 4 to 9 times slower, measured from 16 to 256 features.
SEARCH_COST = 5
# A factored pair with fewer products than this is mostly Python, and threads would only wait for
# the GIL: at 1e5, two took half as long again as one.
LEAST_SHARED_PRODUCTS = 1e6
# With fewer classes than this, guessing a winner saves less than it costs.
GUESSING_CLASSES = 8

# Long enough to hide a task's own cost of some 20 us.
CLASS_TASK_SECONDS = 500e-6

# ---- Scoring: calls and their threads

# On one core of Zen 5.
OPERATION_SECONDS = 0.14e-9  # on a vector
BYTE_SECONDS = 0.01e-9
# Scoring across prefetches no rows, which costs time on more input values than this.
CACHED_VALUES = 2.0**17

# Getting the GIL back can take milliseconds in a busy host, so the shortest calls keep it.
HOLD_GIL_SECONDS = 30e-6
# No call of the kernel is longer, so that Ctrl-C and progress are seen.
LONGEST_CALL_SECONDS = 0.03
# Threads may be busy elsewhere, and a call that is sized for this many then still ends in a second.
MOST_COUNTED_THREADS = 32
# A result of more values may not fit in memory, which is for the full path to check.
MOST_QUICK_VALUES = 2.0**23
# Batches up to this size wake no thread unless the model is very large, and a lone row never does.
SMALL_BATCH_ROWS = 32

# A task has a fixed cost, and its first rows are not prefetched.
SHORTEST_TASK_SECONDS = 25e-6
# Each task of rows reads all the weights, and each task of columns packs all the rows.
FEWEST_TASK_ROWS = 96
FEWEST_TASK_COLUMNS = 128
VOTING_ROWS_A_CLASS = 384  # early exit saves less on fewer
CACHED_WEIGHTS = 512 * 1024  # bytes that every core can keep for itself
MOST_SHARED_SCORES = 1 << 19
# In multiply-adds: reading a far weight, passing a score to another core.
READING_COST = 8
EXCHANGE_COST = 40

# ---- Scoring: blocks and caches. The shapes of the register tiles are in simd/simd.h.

PACKING_COST = 7  # packing a value takes as long as this many multiply-adds
# Dropping classes reads a row once a checkpoint, which costs too much for a smaller factor.
FEWEST_DROPPING_GROUPS = 11
NEAREST_ROWS_A_CLASS = 64  # so that the rows with one favourite fill several tiles

STACK_BYTES = 48 * 1024  # scratch up to this size needs no allocation
L1_BUDGET = 24 * 1024  # half of a small L1, for a block's inputs and scores
L2_BUDGET = 256 * 1024  # weights up to this size can be reread for every tile
SCORES_BUDGET = 8 * 1024 * 1024  # a thread's share of L3, for a deep block's scores
# Larger weights come from far away, and each reading of them must serve this many rows.
# It also gives a column-major input stretches of a useful length.
DEEP_BLOCK_ROWS = 192
ACROSS_BLOCK_ROWS = 96  # at most STAGED_ROWS in simd/pack.pxi
FACTORED_BLOCK_ROWS = 96  # at most; and at least 4 tiles, for each reading of the factors
# With so many, a row's best is quicker to find along the row than in a tile.
UNTILED_COLUMNS_A_ROW = 128
CHUNK_COLUMNS = 384  # keeps a deep block's scores in L2

CACHED_BYTES = 512 * 1024  # an input this small is likely in cache

PACKING_COLUMNS = 5  # packing fetches as many lines as this many columns do

DOTTED_PIECE = 256  # inputs at a time, of rows that have to be packed first
DOTTED_AHEAD = 8192  # bytes from the rows in use to those being fetched

NEAREST_CELLS = 1 << 17  # at most, of rows x classes: 1 MB

VOTING_BATCH_ROWS_A_CLASS = 192  # so that the rows with one guess fill several tiles
VOTING_BATCH_CELLS = 1 << 21  # at most, of rows x classes
# What the rounds of early exit may cost, beyond what they save, as a share of voting in full.
VOTING_ALLOWANCE = 0.15

# ---- Scoring: the integer screen

# Whitening a row costs as much as scoring d classes, and rounding it about as much as 50,000
# weights. With AVX2 the screen saves a third of the rest, or less on fewer features.
FEWEST_SCREENED_CLASSES_A_FEATURE = 8
FEWEST_SCREENED_WEIGHTS = 1 << 18
FEWEST_SCREENED_FEATURES = 64
# A covariance from this many classes a feature whitens nearly as well as one from all.
SAMPLED_CLASSES_A_FEATURE = 16

# Making a screen takes as long as scoring about 8 rows a feature, and then saves a third or more.
# It is made by the call that brings the rows to that many; by a first call only if that repays it.
ROWS_BEFORE_SCREENING = 8
ROWS_THAT_REPAY = 32

FEWEST_SCREENED_ROWS = 16  # fewer leave most of the integer tile empty
SURVIVOR_COST = 80  # scoring one class apart takes as long as this many among all
# For each row's worth of time that screening loses, this many rows are then scored without it. So
# screening in vain adds at most a sixteenth.
DEBT_A_LOST_ROW = 16

# Classes at a time. Their weights stay in L2 for every tile, and their sums in L1.
SCREEN_CHUNK = 64

# ---- Many models

# The Python objects of one fitted model take about as much memory as this many float64 values.
STATE_VALUES = 1000

# Folds are solved in rounds, which hold about this many values (128 MB) or one task a thread.
FOLD_ROUND_VALUES = 1 << 24

# Random splits cut the rows into up to 2^sets atoms, and merging those costs more than rereading.
# _validation/fold_sums.py says what an atom is.
ATOMS_PER_SET = 4
# Beyond a few atoms, all together may hold this many values (512 MB), or as many as the input.
FEW_ATOMS = 12
ATOM_VALUES = 1 << 26
MOST_SETS = 32  # at a time, since each has a byte for every row

# Sharing a total takes about 100 us of Python, the time of this many multiply-adds on two cores.
WORK_WORTH_SHARING = 4e6
# Adding a narrow row to its class's sum takes as long as this many.
CLASS_SUM_WORK = 100

# With no more classes, a simple loop adds their products sooner than the tiles (Zen 3).
FEW_SUBTRACTED_CLASSES = 4

# On one core of Zen 3: a value added to its class's sum, and what any model costs.
GAP_SECONDS = 0.1e-9
MODEL_SUM_SECONDS = 2e-6

# On one core of Zen 3: what any model costs, and a multiply-add of its factorisation.
MODEL_SOLVE_SECONDS = 1e-6
FACTOR_PRODUCT_SECONDS = 2e-11

# A longer table repays an ordinary predictor (200 us to build), which has float32 and threads.
MOST_STACKED_PRODUCTS = 2e7
# Packing a model takes as long as scoring this many rows (Zen 3).
PACKING_ROWS = 30
# Scattered values take 2 to 5 ns each to fetch, and a table's own call takes 50 us of Python.
MOST_SCATTERED_VALUES = 50_000

# Shorter solves are mostly Python, which threads would only slow down.
SHORTEST_SHARED_SECONDS = 2e-4

CLASS_SUM_ROWS = 2048  # a strip of them stays in L2: 256 KB as int32
# Adding a block's sums to the result misses the cache. At 8 rows a class that took 40% of the
# time (Zen 3).
CLASS_SUM_ROWS_A_CLASS = 32

COPIED_MATRIX_VALUES = 131072  # 1 MB, about a core's L2 cache
MOST_COPIED_MATRICES = 8  # a cache line of float64

FOLD_RUN_VALUES = 262144  # the sums of a run's folds take up to 2 MB, or those of 10 folds
SHORTEST_FOLD_RUN = 10

# Label vectors are read this many at a time, or fewer where their folds would take more than 16 MB.
MOST_LABEL_VECTORS = 64
LABEL_FOLD_VALUES = 1 << 23
MOST_LISTED_MODELS = 1 << 16  # whose places are worked out at once, in some 5 MB

# Each thread copies one model's rows. At this many values (4 MB), the work on a model outweighs
# the few milliseconds that Python takes to cross-validate it alone.
COPIED_SEARCH_VALUES = 1 << 19
# On one core of Zen 3: a row's share of a fold, for each feature and for each pair of features.
FOLD_VALUE_SECONDS = 1e-9
FOLD_PRODUCT_SECONDS = 1e-11

# On one core of Zen 3: a value that is written to fresh memory, and a multiply-add.
FRESH_VALUE_SECONDS = 2e-9
MERGE_PRODUCT_SECONDS = 2e-11
