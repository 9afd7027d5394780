// Draws a comment with GitHub's Markdown styles in headless Chromium, which must be on PATH.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import MarkdownIt from 'markdown-it';
import { succeed } from '../test/support/system.mjs';
import { root } from './tools.mjs';

const WIDTH = 900;
const diffClasses = { '+': 'pl-mi1', '-': 'pl-md', '!': 'pl-mc', '#': 'pl-c', '@': 'pl-mdr' };

const markdown = new MarkdownIt({
  html: true,
  breaks: true,
  highlight: (text, language) =>
    language === 'diff'
      ? text.replace(
          /.+/g,
          (line) => `<span class="${diffClasses[line[0]] ?? ''}">${markdown.utils.escapeHtml(line)}</span>`,
        )
      : '',
});

const withAlerts = (html) =>
  html.replace(/<blockquote>\n<p>\[!(\w)(\w+)\]<br>(.*?)<\/blockquote>/gs, (_, first, rest, body) => {
    const title = first + rest.toLowerCase();
    return `<div class="markdown-alert markdown-alert-${title.toLowerCase()}"><p class="markdown-alert-title">${title}</p><p>${body}</div>`;
  });

export async function picture(comment, file, scratch) {
  const page = path.join(scratch, 'comment.html');
  fs.writeFileSync(
    page,
    `<!doctype html><meta charset="utf-8">
<style>${fs.readFileSync(path.join(root, 'node_modules/github-markdown-css/github-markdown-light.css'))}
body { margin: 0; padding: 1px } .markdown-body { font-size: 14px; padding: 16px; border: 1px solid #d1d9e0; border-radius: 6px }</style>
<div class="markdown-body">${withAlerts(markdown.render(comment))}</div>
<script>document.title = document.body.offsetHeight</script>`,
  );
  const flags = [
    ...[
      '--headless',
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--hide-scrollbars',
      `--user-data-dir=${scratch}/chromium`,
    ],
    ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
  ];
  const open = (height, action) =>
    succeed('chromium', [...flags, `--window-size=${WIDTH},${height}`, action, pathToFileURL(page).href]);
  const [, height] = /<title>(\d+)/.exec(await open(600, '--dump-dom'));
  await open(height, `--screenshot=${file}`);
}
