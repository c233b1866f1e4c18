const system = matchMedia("(prefers-color-scheme: dark)");

export const otherTheme = () => ((localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark" ? "light" : "dark");
export const useTheme = (name) => localStorage.setItem("theme", name);

export function showTheme(redraw) {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  system.onchange = redraw;
}
