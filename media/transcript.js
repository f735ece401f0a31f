// The messages are described in src/editor/transcript/page-messages.ts.

const vscode = acquireVsCodeApi();
const main = document.querySelector('main');
const bar = document.querySelector('.bar');
const input = document.querySelector('.find input');
const TYPING_MS = 250;

/** The HTML that an element was made from. One that has not changed is left alone, with its focus and selection. */
const sources = new WeakMap();
let isExpanded = false;
let currentMatch;
let soughtText = '';
let typing;

const all = (selector, within = main) => [...within.querySelectorAll(selector)];
const sectionAt = (at) => main.querySelector(`section[data-at="${at}"]`);
const withKey = (elements, { dataset }) => elements.find((each) => each.dataset.key === dataset.key);
const isAtEnd = () => scrollY + innerHeight >= document.documentElement.scrollHeight - 60;
const topSection = () =>
  all('section').find((section) => section.getBoundingClientRect().bottom > bar.getBoundingClientRect().bottom);

function reportPlace() {
  const { at = 0, turn = 0 } = topSection()?.dataset ?? {};
  vscode.postMessage({ action: 'scrolled', place: { at: Number(at), turn: Number(turn), isAtEnd: isAtEnd() } });
}

function setExpanded(expanded) {
  isExpanded = expanded;
  bar.querySelector('[data-action="expand"]').hidden = expanded;
  bar.querySelector('[data-action="collapse"]').hidden = !expanded;
  for (const fold of all('details')) fold.open = expanded;
}

function showParts(parts) {
  for (const [name, html] of Object.entries(parts)) {
    for (const part of all(`.${name}`, document).filter((each) => sources.get(each) !== html)) {
      const focused = all('button', part).indexOf(document.activeElement);
      sources.set(part, html);
      part.innerHTML = html;
      all('button', part)[focused]?.focus({ preventScroll: true });
    }
  }
}

/** Gives a section's folds the state that they had. A call that has become part of a run stays in sight. */
function restoreFolds(section, old) {
  const before = old ? all('details', old) : [];
  for (const fold of all('details', section).reverse())
    fold.open = withKey(before, fold)?.open ?? (isExpanded || fold.querySelector('[open]') !== null);
}

function showSections(html) {
  const template = document.createElement('template');
  template.innerHTML = html;
  const old = [...main.children];
  const focused = document.activeElement.closest('details');
  const sections = [...template.content.children].map((section) => {
    const [before, source] = [withKey(old, section), section.outerHTML];
    if (before && sources.get(before) === source) return before;
    sources.set(section, source);
    restoreFolds(section, before);
    if (before?.classList.contains('found')) section.classList.add('found');
    return section;
  });
  const focusedIn = focused && withKey(sections, focused.closest('section'));
  for (const section of old) if (!sections.includes(section)) section.remove();
  for (const [position, section] of sections.entries())
    if (main.children[position] !== section) main.insertBefore(section, main.children[position] ?? null);
  if (focusedIn && !focused.isConnected)
    withKey(all('details', focusedIn), focused)?.firstChild.focus({ preventScroll: true });
}

/** Keeps what the reader is looking at where it is, while `change` alters the page. */
function keepingPlace(change) {
  const anchor = topSection();
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (!anchor || scrollY === 0) return;
  const same = withKey(all('section'), anchor);
  if (same) scrollBy(0, same.getBoundingClientRect().top - top);
  else scrollTo(0, 0);
}

function unfold(mark) {
  // A mark in a fold's own summary shows without opening that fold.
  const inside = mark.closest('summary')?.parentElement ?? mark;
  for (let fold = inside; (fold = fold.parentElement.closest('details'));) fold.open = true;
}

function bringIntoView(mark) {
  unfold(mark);
  const { top, bottom } = mark.getBoundingClientRect();
  if (top < bar.getBoundingClientRect().bottom || bottom > innerHeight - 40) scrollBy(0, top - innerHeight / 2);
}

function markCurrent() {
  for (const mark of all('mark.current')) mark.classList.remove('current');
  const { at, number } = currentMatch ?? {};
  const marks = all(`section[data-at="${at}"] mark[data-match="${number}"]`);
  for (const mark of marks) mark.classList.add('current');
  return marks[0];
}

/** Goes to the entry that has the most of a hit's words. Search does not cover reasoning, so that comes last. */
function showHit(section) {
  section.classList.add('found');
  const firstOfEachWord = (within) =>
    all('mark', within).filter((mark) => mark === within.querySelector(`mark[data-word="${mark.dataset.word}"]`));
  const score = (entry) => firstOfEachWord(entry).length / (entry.matches('.reasoning') ? 100 : 1);
  const [best] = all('.entry', section).sort((a, b) => score(b) - score(a));
  const marks = best ? firstOfEachWord(best) : [];
  const others = firstOfEachWord(section).filter(
    (mark) => !marks.some((each) => each.dataset.word === mark.dataset.word),
  );
  [...marks, ...others].forEach(unfold);
  const { top } = section.getBoundingClientRect();
  if (top > innerHeight / 3) scrollBy(0, top - bar.offsetHeight);
  return marks[0] && { at: section.dataset.at, number: marks[0].dataset.match };
}

window.addEventListener('message', ({ data: { isNew, isGone, parts, html, scroll, found, match } }) => {
  const [wasAtEnd, height] = [isAtEnd(), main.offsetHeight];
  bar.querySelector('.find').classList.toggle('gone', isGone);
  if (scroll) main.replaceChildren();
  if (isNew) {
    clearTimeout(typing);
    input.value = soughtText = '';
    currentMatch = undefined;
    setExpanded(false);
  }
  keepingPlace(() => {
    showParts(parts);
    if (html !== undefined) showSections(html);
  });
  if (scroll === 'top') scrollTo(0, 0);
  else if (scroll === 'end' || (wasAtEnd && main.offsetHeight !== height))
    scrollTo(0, document.documentElement.scrollHeight);
  const goal = sectionAt(found) ? showHit(sectionAt(found)) : match;
  currentMatch = goal ?? currentMatch;
  const mark = markCurrent();
  if (goal && mark) bringIntoView(mark);
  reportPlace();
});

function find() {
  clearTimeout(typing);
  currentMatch = undefined;
  vscode.postMessage({ action: 'find', text: (soughtText = input.value) });
}

function copy(button) {
  vscode.postMessage({ action: 'copy', text: button.nextElementSibling.textContent });
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = main.dataset.copied;
  setTimeout(() => (button.textContent = label), 1500);
}

document.addEventListener('click', ({ target }) => {
  const button = target.closest('button');
  const action = button?.dataset.action;
  if (action === 'copy') copy(button);
  else if (action === 'expand' || action === 'collapse') {
    keepingPlace(() => setExpanded(action === 'expand'));
    bar.querySelector('button:not([hidden])').focus({ preventScroll: true });
  } else if (action) vscode.postMessage({ at: button.closest('section')?.dataset.at, ...button.dataset });
});

input.addEventListener('input', () => {
  clearTimeout(typing);
  typing = setTimeout(find, TYPING_MS);
});

document.addEventListener('keydown', (event) => {
  const { key, target, shiftKey, altKey, ctrlKey, metaKey, isComposing } = event;
  if (key.toLowerCase() === 'f' && (ctrlKey || metaKey) && !shiftKey && !altKey) {
    event.preventDefault();
    input.focus({ preventScroll: true });
    input.select();
  } else if (key === 'Enter' && target === input && !isComposing) {
    if (input.value !== soughtText) find();
    else vscode.postMessage({ action: shiftKey ? 'previousMatch' : 'nextMatch' });
  }
});

// Opening a fold moves the end of the page away without any scrolling.
document.addEventListener('scroll', reportPlace);
new ResizeObserver(reportPlace).observe(main);
vscode.postMessage({ action: 'ready' });
