// A candidate's pages work without this. It adds their own time zone, a ticking clock and dropped folders.
import { keepTime } from "./clock.js";
import "./folders.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
// Their own kind of English knows their zone by name: PST in the United States, CET in Europe.
const english = navigator.languages.find((language) => /^en-[A-Z]{2}$/.test(language)) ?? "en-GB";
const inOwnZone = new Intl.DateTimeFormat(english, {
  weekday: "short", day: "numeric", month: "short", year: "numeric",
  hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short",
});
const LAST_MINUTES = 5;
let dueAt;

function tick() {
  const timer = document.querySelector(".countdown:not(#clock) [role=timer]");
  if (!timer) return;
  const left = Math.max(0, Math.round((dueAt - performance.now()) / 1000));
  const [hours, minutes, seconds] = [Math.floor(left / 3600), Math.floor(left / 60) % 60, left % 60];
  const pad = (number) => String(number).padStart(2, "0");
  timer.textContent = left ? `${hours}:${pad(minutes)}:${pad(seconds)} left` : "Time is up";
  timer.closest(".countdown").classList.toggle("short", left < LAST_MINUTES * 60);
}

function dress() {
  for (const time of document.querySelectorAll("time[datetime]")) time.textContent = inOwnZone.format(new Date(time.dateTime));
  for (const field of document.querySelectorAll("[data-own-zone]")) field.value = zone;
  const fresh = document.querySelector("[role=timer][data-seconds]");
  if (fresh) {
    // Counted from the server's figure, so a device whose clock is wrong still shows the truth.
    dueAt = performance.now() + fresh.dataset.seconds * 1000;
    delete fresh.dataset.seconds;
  }
  tick();
}

dress();
keepTime();
document.addEventListener("htmx:afterSwap", dress);
setInterval(tick, 500);
