// A live interview's clock, for both sides. The server keeps the time, and a page only counts on from what it was told.
let ticking;

// Calls `onTick` with the clock's element and its seconds, now and after each swap.
export function keepTime(onTick = () => {}) {
  const run = (clock) => {
    const loadedAt = Date.now();
    const two = (number) => String(Math.floor(number)).padStart(2, "0");
    const isRunning = "running" in clock.dataset;
    const tick = () => {
      const seconds = Number(clock.dataset.seconds) + (isRunning ? (Date.now() - loadedAt) / 1000 : 0);
      clock.querySelector("[role=timer]").textContent = `${two(seconds / 60)}:${two(seconds % 60)}`;
      onTick(clock, seconds);
    };
    tick();
    clearInterval(ticking);
    if (isRunning) ticking = setInterval(tick, 250);
  };
  if (document.getElementById("clock")) run(document.getElementById("clock"));
  document.addEventListener("htmx:load", ({ target }) => target.id === "clock" && run(target));
}
