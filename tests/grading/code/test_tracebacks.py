import pytest

from grading.code.tracebacks import lines_in

PATHS = [
    *(
        "main.py",
        "my lib/dates.py",
        "index.js",
        "sort.go",
        "shop/cart.go",
        "src/lib.rs",
        "cart.rb",
        "cart.php",
    ),
    *("src/main/java/shop/Cart.java", "src/main/java/shop/ArrayList.java", "Main.java", "cart.pl", "Cart.cs"),
    *("a/util.c", "b/util.c"),
]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (
            'File "/submission/main.py", line 9, in <module>\n  File "/usr/lib/json/main.py", line 4, in x\n'
            '  File "/submission/my lib/dates.py", line 3, in parse',
            "my lib/dates.py:3, main.py:9",
        ),
        (
            "at f (/submission/node_modules/x/index.js:1:1)\nat g (file:///submission/index.js:12:7)\n"
            "at Object.run (/submission/index.js:20:1)",
            "index.js:12, index.js:20",
        ),
        (
            "panic: boom\n\t/opt/go/src/sort/sort.go:48 +0x54\n"
            "shop.Total(...)\n\t/submission/shop/cart.go:17 +0x1d",
            "shop/cart.go:17",
        ),
        ("thread 'main' panicked at src/lib.rs:8:5:\n  at /rustc/abc/core/src/lib.rs:75:9", "src/lib.rs:8"),
        (
            "java.lang.RuntimeException\n\tat Main.main(Main.java:30)\nCaused by: java.lang.Error\n"
            "\tat java.base/java.util.ArrayList.get(ArrayList.java:427)\n"
            "\tat app//shop.Cart$Line.lambda$total$0(Cart.java:14)\n\tat shop.Cart.<init>(Cart.java:5)",
            "src/main/java/shop/Cart.java:14, src/main/java/shop/Cart.java:5, Main.java:30",
        ),
        ("./cart.rb:4:in `/': divided by 0\n\tfrom cart.rb:9:in `<main>'", "cart.rb:4, cart.rb:9"),
        (
            "Error in /submission/cart.php on line 6\n#0 /submission/cart.php(11): f()",
            "cart.php:6, cart.php:11",
        ),
        ("Illegal division by zero at cart.pl line 7, <STDIN> line 1.", "cart.pl:7"),
        ("   at Shop.Cart.Total() in /submission/Cart.cs:line 21", "Cart.cs:21"),
        ("util.c:3: one of two files has this name", ""),
    ],
)
def test_their_own_frames_come_innermost_first(text, lines):
    assert ", ".join(f"{each.path}:{each.line}" for each in lines_in(text, PATHS)) == lines
