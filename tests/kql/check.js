// Checks KQL scripts with Microsoft's parser and binder: a JSON list of them a line in, a verdict out.
require("@kusto/language-service-next/bridge.min.js");
require("@kusto/language-service-next/Kusto.Language.Bridge.min.js");

const { GlobalState, KustoCode, KustoFacts, Symbols, Syntax } = Kusto.Language;
const below = (node, type) => Bridge.toArray(node.GetDescendants(type));
const namesIn = (node, type) => below(node, type).map((name) => name.SimpleName);
const literalsIn = (node) =>
  below(node, Syntax.LiteralExpression)
    .filter((it) => !Bridge.is(it.Parent, Syntax.BracketedName))
    .map((it) => it.LiteralValue);
const messagesOf = (code) => Bridge.toArray(code.GetDiagnostics()).map((it) => it.Message);
const bodyOf = (command) => below(command, Syntax.FunctionBody)[0];

// Runs the commands against a model of a database, so that each sees what the earlier ones made.
class Database {
  members = [];
  made = { problems: [], tables: {}, mappings: {}, policies: {}, views: {}, functions: {} };

  columnsOf(query) {
    const database = new Symbols.DatabaseSymbol.ctor("db", [...this.members]);
    const code = KustoCode.ParseAndAnalyze(query, GlobalState.Default.WithDatabase(database));
    this.made.problems.push(...messagesOf(code));
    return Bridge.toArray(code.ResultType?.Columns ?? []).map((it) => [it.Name, it.Type.Name]);
  }

  tableOf(command) {
    const [table] = namesIn(command, Syntax.NameReference);
    if (!Object.hasOwn(this.made.tables, table)) this.made.problems.push(`No table ${table}`);
    return table;
  }

  put(member) {
    this.members = [...this.members.filter((it) => it.Name !== member.Name), member];
  }

  ExecuteDatabaseScript() {}
  AlterTablePolicyStreamingIngestion(command) { this.tableOf(command); }
  AlterTablePolicyIngestionBatching(command) { this.tableOf(command); }

  CreateMergeTable(command) {
    const [name] = namesIn(command, Syntax.NameDeclaration);
    const text = command.toString();
    const stated = Symbols.TableSymbol.From(text.slice(text.lastIndexOf("(")));
    // A table that is there keeps its columns, and gets the new ones after them.
    const columns = new Map(Object.hasOwn(this.made.tables, name) ? this.made.tables[name] : []);
    for (const it of Bridge.toArray(stated.Columns)) columns.set(it.Name, it.Type.Name);
    const schema = [...columns].map(([it, type]) => `${KustoFacts.GetBracketedName(it)}:${type}`);
    this.put(Symbols.TableSymbol.From(`(${schema.join(",")})`).WithName(name));
    this.made.tables[name] = this.columnsOf(KustoFacts.GetBracketedName(name));
  }

  CreateOrAlterTableIngestionMapping(command) {
    const [name, entries] = literalsIn(command);
    this.made.mappings[this.tableOf(command)] = { name, entries: JSON.parse(entries) };
  }

  CreateOrAlterFunction(command) {
    const name = namesIn(command, Syntax.NameDeclaration).find((it) => it !== "folder");
    const body = bodyOf(command);
    const parameters = below(command, Syntax.FunctionParameters)[0].toString();
    this.columnsOf(`let checked = ${parameters} ${body.toString()}; print 1`);
    this.put(new Symbols.FunctionSymbol.$ctor16(name, parameters, body.toString(), null));
    this.made.functions[name] = literalsIn(body).filter((it) => typeof it === "string");
  }

  AlterTablePolicyUpdate(command) {
    const table = this.tableOf(command);
    const [policy] = JSON.parse(literalsIn(command)[0]);
    if (JSON.stringify(this.columnsOf(policy.Query)) !== JSON.stringify(this.made.tables[table])) {
      this.made.problems.push(`The policy's columns are not those of ${table}`);
    }
    this.made.policies[table] = policy;
  }

  CreateMaterializedView(command) {
    const [name] = namesIn(command, Syntax.NameDeclaration);
    const columns = this.columnsOf(bodyOf(command).Expression.toString());
    this.made.views[this.tableOf(command)] = { name, columns };
  }
}

// The parser is slow, and slower within a script. So only the first command is parsed there.
function piecesOf(script) {
  const [notes, wrapper, first, ...rest] = script.split(/\n(?=\.)/);
  return [[notes, wrapper, first].join("\n"), ...rest];
}

const parsed = new Map();

// Several scripts are run one after the other, in one database.
function check(scripts) {
  const database = new Database();
  const { problems } = database.made;
  for (const piece of scripts.flatMap(piecesOf)) {
    if (!parsed.has(piece)) parsed.set(piece, KustoCode.Parse(piece));
    const code = parsed.get(piece);
    problems.push(...messagesOf(code));
    // A misspelt command may come with no diagnostic.
    for (const type of [Syntax.UnknownCommand, Syntax.SkippedTokens]) {
      problems.push(...below(code.Syntax, type).map((it) => `Not understood: ${it.toString()}`));
    }
    if (problems.length) break;
    for (const command of below(code.Syntax, Syntax.CustomCommand)) {
      database[command.CommandKind](command);
    }
  }
  return database.made;
}

const keywords = [Syntax.SyntaxFacts.Keywords, KustoFacts.s_engineCommandKeywordsThatNeedBrackets];
console.log(JSON.stringify(keywords.flatMap((words) => Bridge.toArray(words))));
require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(JSON.stringify(check(JSON.parse(line)))));
