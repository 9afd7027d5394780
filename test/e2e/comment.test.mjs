import { describe, expect, test } from 'vitest';
import { configMap, deployment, newTag, template, touched, VALUES, web } from '../support/charts.mjs';
import { BOT } from '../support/github.mjs';
import { scenario } from '../support/lab.mjs';

const privileged = { [template('deployment')]: deployment({ securityContext: { privileged: true } }) };

describe.concurrent('the sticky comment', () => {
  test('is created once, rewritten only when it differs, and follows a revert', async () => {
    const pr = await scenario({ head: newTag });
    for (let i = 0; i < 120; i++)
      pr.github.add('<!-- helm-plan key=default sha=1234567 -->\nquoted', i ? { login: 'visitor' } : null);
    const first = await pr.run();
    await pr.run();
    expect(pr.github.writes).toEqual(['POST /issues/1/comments']);
    expect(first.outputs['comment-url']).toBe(pr.github.comments.at(-1).html_url);

    await pr.push({ [VALUES]: web[VALUES] });
    expect((await pr.run()).comment).toContain('no release is affected');
    expect(pr.github.comments).toHaveLength(121);
  });

  test('keys keep jobs apart, and `changes` and `never` hold back', async () => {
    const pr = await scenario({ head: touched });
    for (const comment of ['changes', 'never']) await pr.run({ comment });
    expect(pr.github.comments).toEqual([]);
    for (const key of ['a --> b', 'a', 'a --> b']) await pr.run({ 'comment-key': key });
    expect(pr.github.comments).toHaveLength(2);
  });

  test('an older run never overwrites a newer one', async () => {
    const pr = await scenario({ head: newTag });
    const { comment } = await pr.run({}, { env: { GITHUB_RUN_ID: '900' } });
    expect((await pr.run({ 'context-lines': '0' }, { env: { GITHUB_RUN_ID: '800' } })).comment).toBe(comment);
    const payload = { pull_request: structuredClone(pr.pull) };
    pr.pull.head.sha = 'f'.repeat(40);
    expect((await pr.run({ 'context-lines': '0' }, { payload, env: { GITHUB_RUN_ID: '901' } })).comment).toBe(comment);
  });

  test('a duplicate from a race is removed', async () => {
    const pr = await scenario({ head: newTag });
    pr.github.intercept = (route) =>
      void (
        route === 'POST /issues/1/comments' &&
        pr.github.add('<!-- helm-plan key=default sha=1234567 run=1 -->\nold', BOT)
      );
    const job = await pr.run();
    expect(pr.github.comments).toMatchObject([
      { id: 1, body: expect.stringContaining('shop/web:1.1.0'), html_url: job.outputs['comment-url'] },
    ]);
  });

  test('a refusal is a warning that names the permission', async () => {
    const pr = await scenario({ head: newTag });
    pr.github.readOnly = true;
    expect(await pr.run()).toMatchObject({
      code: 0,
      log: expect.stringMatching(/::warning::.*pull-requests: write/),
      summary: expect.stringContaining('1.1.0'),
    });
  });

  test('comment and summary fit, and the Markdown file is uncut', async () => {
    const lines = (word) => Array.from({ length: 12_000 }, (_, i) => `${word} ${i} ${'é'.repeat(25)}`).join('\n');
    const files = (word) => ({ [template('big')]: configMap('big', { text: lines(word) }) });
    const job = await (
      await scenario({ base: { ...web, ...files('old') }, head: { ...files('new'), ...newTag } })
    ).run();
    expect(job.comment.length).toBeLessThan(65_000);
    expect(Buffer.byteLength(job.summary)).toBeLessThan(1024 * 1024);
    expect(job.comment).toMatch(
      /shop\/web:1.1.0.*Left out for size.*\[job summary\]\(https:\/\/github.test\/acme\/shop\/actions\/runs\/\d+\)/s,
    );
    expect([job.summary, job.markdown].map((text) => text.includes('new 11999'))).toEqual([false, true]);
  });
});

describe.concurrent('annotations and review comments', () => {
  test('point at the changed line of the template, once', async () => {
    const pr = await scenario({ head: privileged });
    const line = privileged[template('deployment')].split('\n').findIndex((text) => text.includes('privileged')) + 1;
    const inputs = { 'fail-on': 'privilege', 'review-comments': 'true' };
    expect((await pr.run(inputs)).log).toContain(
      `::warning title=Helm Plan%3A privilege,file=${template('deployment')},line=${line}::`,
    );
    await pr.run(inputs);
    expect(pr.github.reviewComments).toMatchObject([
      { path: template('deployment'), line, commit_id: pr.pull.head.sha },
    ]);
  });

  test('point at the values file where a value is responsible', async () => {
    const pr = await scenario({
      base: { ...web, 'prod.yaml': 'a: 1\nreplicas: 3\n' },
      release: { values: ['prod.yaml'] },
      head: { 'prod.yaml': 'a: 2\nreplicas: 0\n' },
    });
    const { findings } = await pr.run();
    expect(findings.find(({ rule }) => rule === 'scale-down')).toMatchObject({ file: 'prod.yaml', line: 2 });
  });

  test.for([3, 4])("point at the line of Helm %i's error, which cannot run a command", async (helm) => {
    const job = await (
      await scenario({ helm, head: { [template('bad')]: '\n\n{{ fail "x\\n::set-env name=A::b ##[error]c" }}' } })
    ).run();
    expect(job.findings).toMatchObject([{ rule: 'render-error', file: template('bad'), line: 3 }]);
    const live = job.log.replace(/^::stop-commands::(.+)\n[\s\S]*?^::\1::$/gm, '');
    expect(live).not.toMatch(/^\s*::set-env|##\[/m);
  });
});
