// Uses each control that the page has. A failed step throws, which shows on the console.
(() => {
  const one = (selector) => document.querySelector(selector);
  const require = (holds, what) => {
    if (!holds) throw new Error(what);
  };
  const point = (element, type, across) => {
    const box = element.getBoundingClientRect();
    element.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX: box.left + across * box.width, clientY: box.top + 5 }));
  };
  const viewWidths = () => [...document.querySelectorAll('.pane[data-axis="time"]')].map((pane) => pane.viewBox.baseVal.width / pane.width.baseVal.value);

  const steps = {
    theme: ["#theme", (button) => {
      const before = getComputedStyle(document.body).backgroundColor;
      button.click();
      require(getComputedStyle(document.body).backgroundColor !== before, "the theme stays");
    }],
    table: ["#code .table", (box) => {
      const calls = () => [...box.querySelectorAll("tbody tr:not([hidden])")].map((row) => Number(row.children[3].dataset.value));
      for (const sign of [-1, 1]) {
        box.querySelectorAll("th button")[3].click();
        require(String(calls()) === String(calls().sort((a, b) => sign * (a - b))), "the table is not sorted");
      }
      const rows = calls().length;
      Object.assign(box.querySelector("input"), { value: "MAIN" }).dispatchEvent(new Event("input"));
      require(calls().length > 0 && calls().length < rows, "the filter does not filter");
    }],
    flame: ["#flame div:last-child", (frame) => {
      require(frame.offsetWidth < frame.parentNode.offsetWidth / 2, "the last frame is wide");
      frame.click();
      require(frame.offsetWidth >= frame.parentNode.offsetWidth - 2, "the frame does not widen");
    }],
    zoom: ["#timelines .grip", (grip) => {
      const ticks = one("#timelines .ticks").textContent;
      point(grip, "pointerdown", 0.25);
      point(grip, "pointermove", 0.5);
      require(/: [\d.]+ IPC/.test(one("#tip").textContent), "there is no read-out");
      point(grip, "pointerup", 0.5);
      require(viewWidths().every((width) => Math.abs(width - 0.25) < 0.01), "the panes do not zoom together");
      require(one("#timelines .ticks").textContent !== ticks, "the ticks stay");
      point(grip, "dblclick", 0.5);
      require(viewWidths().every((width) => width > 0.999), "the panes do not zoom out");
      require(one("#timelines .ticks").textContent === ticks, "the script's ticks are not those of the figure");
    }],
    kernels: ["[data-zoom] + [data-zoom]", (button) => {
      button.click();
      require(viewWidths().every((width) => width < 0.5), "the kernels are not zoomed to");
    }],
  };

  require(document.documentElement.scrollWidth <= innerWidth, "the page is too wide");
  const present = Object.entries(steps).filter(([, [selector]]) => one(selector));
  present.forEach(([, [selector, step]]) => step(one(selector)));
  console.log(`drove ${present.map(([name]) => name).join(" ")}`);
})();
